namespace: kz-first-version
resources: [objects.yaml]
configMapGenerator: [{name: settings, literals: [MODE=second]}]

namespace: kz-first-version
resources: [objects.yaml]

resources: [resources.yaml]
configMapGenerator: [{name: settings, literals: [LEVEL=old]}]

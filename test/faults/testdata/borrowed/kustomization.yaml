# A member of the release's ConfigMap family that somebody else uses.
resources: [cronjob.yaml]
configMapGenerator: [{name: settings, literals: [LEVEL=borrowed]}]

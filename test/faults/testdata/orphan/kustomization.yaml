# A member of the release's ConfigMap family that nothing uses.
configMapGenerator: [{name: settings, literals: [LEVEL=orphan]}]

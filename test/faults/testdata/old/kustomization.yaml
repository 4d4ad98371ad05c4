# What runs before the ship under test. No other overlay has the ConfigMap "retired".
resources: [../base]
configMapGenerator: [{name: retired, literals: [USED=no], options: {disableNameSuffixHash: true}}]

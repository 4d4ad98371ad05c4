resources: [../base]
configMapGenerator:
  - {name: settings, behavior: merge, literals: [LEVEL=new]}
  - {name: flags, behavior: merge, literals: [FLAG=new]}
secretGenerator: [{name: login, behavior: merge, literals: [PASSWORD=second-password]}]

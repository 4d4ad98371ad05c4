# The running Pod keeps the old flag.
resources: [../base]
configMapGenerator: [{name: flags, behavior: merge, literals: [FLAG=new]}]

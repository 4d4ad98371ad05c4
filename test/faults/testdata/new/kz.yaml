probes: [{name: level, service: web, port: 8080, path: /, expect: {status: 200, bodyContains: new}}]

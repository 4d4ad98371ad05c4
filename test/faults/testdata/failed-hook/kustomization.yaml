resources: [../ordered]
patches:
  - target: {kind: Job}
    patch: |
      - {op: replace, path: /spec/template/spec/containers/0/command, value: ["false"]}

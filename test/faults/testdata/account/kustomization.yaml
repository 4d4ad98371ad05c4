# The ServiceAccount is a prerequisite of the Deployment's dry-run.
resources: [../new, account.yaml]
patches:
  - target: {kind: Deployment}
    patch: |
      - {op: add, path: /spec/template/spec/serviceAccountName, value: web}

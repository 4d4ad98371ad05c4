apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization

resources:
  - deployment.yaml
  - service.yaml
  - flags.yaml
  - migration.yaml

# Its name ends in a hash of its content, so a change starts new Pods.
configMapGenerator:
  - name: settings
    literals:
      - GREETING=Hello
      - LOG_LEVEL=debug
      - SCHEMA_VERSION=1

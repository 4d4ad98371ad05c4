apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization

namePrefix: prod-

resources:
  - ../../base

replicas:
  - name: shop
    count: 2

configMapGenerator:
  - name: settings
    behavior: merge
    literals:
      - LOG_LEVEL=warn

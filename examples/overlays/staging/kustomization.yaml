apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization

namePrefix: staging-

resources:
  - ../../base

# Its own selector, so that staging can share a namespace with production.
patches:
  - target: {kind: Deployment, name: shop}
    patch: |
      - {op: replace, path: /spec/selector/matchLabels/app, value: staging-shop}
      - {op: replace, path: /spec/template/metadata/labels/app, value: staging-shop}
  - target: {kind: Service, name: shop}
    patch: |
      - {op: replace, path: /spec/selector/app, value: staging-shop}

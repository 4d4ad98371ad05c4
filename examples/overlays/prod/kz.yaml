# Optional. Without this file kz still checks the rollout and the config inside every Pod.
name: shop-prod

assert:
  - target: {kind: Deployment, name: prod-shop}
    expr: object.spec.replicas >= 2

# Ask each Pod what it has loaded.
endpoints:
  - target: {kind: Deployment, name: prod-shop}
    port: 8080
    path: /config
    expect:
      - {field: logLevel, configMap: prod-settings, key: LOG_LEVEL}

probes:
  - name: front-page
    service: prod-shop
    port: 80
    path: /
    expect: {status: 200, bodyContains: from the shop}

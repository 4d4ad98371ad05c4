name: gateway-prod
prune: true
restartStale: true
historyLimit: 7
observe: 1m30s
policies: [image-digest, resources]
allow:
  - {rule: label-changes-selector, file: kustomization.yaml, reason: born this way}
assert:
  - target: {kind: Deployment, name: gateway}
    expr: object.spec.replicas >= 3
endpoints:
  - target: {kind: Deployment, name: gateway}
    port: admin
    path: /config
    reloadWithin: 5s
    expect:
      - {field: log.level, configMap: settings, key: LOG_LEVEL}
probes:
  - name: greeting
    service: gateway
    port: 80
    headers: {Host: shop.test}
    expect: {status: 200, bodyContains: grüß}
  - {name: smoke, command: [./smoke.sh, --quick]}
health:
  - {target: {kind: Queue}, ready: object.status.up, failed: has(object.status.error)}

{apiVersion: v1, kind: ServiceAccount, metadata: {name: web}}
---
{apiVersion: v1, kind: Secret, metadata: {name: login}, stringData: {PASSWORD: sample-second}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web, labels: {tier: front}}
spec:
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      serviceAccountName: web
      terminationGracePeriodSeconds: 0
      containers:
        - {name: main, image: "busybox:1.35", command: [sleep, "3600"], envFrom: [{configMapRef: {name: settings}}, {secretRef: {name: login}}]}

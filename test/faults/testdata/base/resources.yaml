{apiVersion: v1, kind: ConfigMap, metadata: {name: flags}, data: {FLAG: old}}
---
{apiVersion: v1, kind: Secret, metadata: {name: login}, stringData: {PASSWORD: first-password}}
---
{apiVersion: v1, kind: Service, metadata: {name: web}, spec: {selector: {app: web}, ports: [{port: 8080}]}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
        - name: main
          image: busybox:1.35
          command: [sh, -c, 'echo $LEVEL >/tmp/index.html; exec httpd -f -p 8080 -h /tmp']
          readinessProbe: {tcpSocket: {port: 8080}, periodSeconds: 1, initialDelaySeconds: 0}
          envFrom: [{configMapRef: {name: settings}}, {configMapRef: {name: flags}}, {secretRef: {name: login}}]

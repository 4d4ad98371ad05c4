apiVersion: apps/v1
kind: Deployment
metadata:
  name: shop
spec:
  selector:
    matchLabels:
      app: shop
  template:
    metadata:
      labels:
        app: shop
    spec:
      securityContext:
        runAsUser: 1000
        runAsNonRoot: true
      containers:
        - name: web
          image: busybox:1.35
          command:
            - sh
            - -c
            - |
              echo "$GREETING from the shop" >/tmp/index.html
              printf '{"logLevel": "%s"}' "$LOG_LEVEL" >/tmp/config
              trap exit TERM
              httpd -f -p 8080 -h /tmp & wait
          ports:
            - name: http
              containerPort: 8080
          envFrom:
            - configMapRef:
                name: settings
            - configMapRef:
                name: flags
          readinessProbe:
            httpGet:
              path: /
              port: http
            periodSeconds: 2
          resources:
            requests:
              cpu: 10m
              memory: 16Mi
            limits:
              memory: 32Mi

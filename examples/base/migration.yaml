# kz runs this Job to its end before it writes the Deployment. It gets the new settings.
apiVersion: batch/v1
kind: Job
metadata:
  name: migrate
  annotations:
    kubectl-kz/run: before
spec:
  backoffLimit: 0
  template:
    spec:
      restartPolicy: Never
      securityContext:
        runAsUser: 1000
        runAsNonRoot: true
      containers:
        - name: migrate
          image: busybox:1.35
          command: [sh, -c, 'echo "the schema is now at version $SCHEMA_VERSION"']
          envFrom:
            - configMapRef:
                name: settings
          resources:
            requests:
              cpu: 10m
              memory: 16Mi
            limits:
              memory: 32Mi

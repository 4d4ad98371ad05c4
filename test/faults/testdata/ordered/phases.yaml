apiVersion: batch/v1
kind: Job
metadata: {name: migrate, annotations: {kubectl-kz/run: before}}
spec:
  backoffLimit: 0
  template:
    spec:
      restartPolicy: Never
      containers: [{name: main, image: "busybox:1.35", command: [sleep, "3"]}]
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: announcement, annotations: {kubectl-kz/wave: "1"}}, data: {TEXT: live}}

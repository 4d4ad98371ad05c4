# The least rights for `kubectl kz audit`. Bind kz-audit, and add the others for the way that you run it.
# For -A, make them ClusterRoles.

# Enough for --no-exec.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: kz-audit
rules:
  - apiGroups: [""]
    resources: [pods]
    verbs: [list, get]
  # Only those that a Pod names are read.
  - apiGroups: [""]
    resources: [configmaps, secrets]
    verbs: [get]
  # The owners of Pods. Add the custom kinds that own Pods in your cluster.
  - apiGroups: [apps]
    resources: [deployments, replicasets, statefulsets, daemonsets]
    verbs: [get]
  - apiGroups: [batch]
    resources: [jobs, cronjobs]
    verbs: [get]
---
# To read the values in the containers.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: kz-audit-exec
rules:
  - apiGroups: [""]
    resources: [pods/exec]
    verbs: [create]
---
# For --debug-image, together with kz-audit-exec.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: kz-audit-debug
rules:
  - apiGroups: [""]
    resources: [pods/ephemeralcontainers]
    verbs: [patch]

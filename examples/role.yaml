# All that kz needs to ship, verify, roll back and delete an overlay of Deployments, Jobs, Services and ConfigMaps.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: kz-deployer
rules:
  # The overlay's own kinds. Add yours here. delete is only for hooks, --prune, --replace and the delete command.
  - apiGroups: [apps, batch]
    resources: [deployments, jobs]
    verbs: [get, list, watch, create, patch, delete]
  - apiGroups: [""]
    resources: [services]
    verbs: [get, list, create, patch, delete]
  # The overlay's ConfigMaps, and kz's records.
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [get, list, create, patch, update, delete]
  # The lock.
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [get, create, update, delete]
  # The dry-run of a Pod, autoscalers and quotas.
  - apiGroups: [""]
    resources: [pods]
    verbs: [create]
  - apiGroups: [autoscaling]
    resources: [horizontalpodautoscalers]
    verbs: [list]
  - apiGroups: [""]
    resources: [resourcequotas]
    verbs: [list]
  # The rollout, and why it failed.
  - apiGroups: ["", apps]
    resources: [pods, replicasets, events]
    verbs: [list, watch]
  - apiGroups: [""]
    resources: [pods, pods/log]
    verbs: [get]
  # The config inside each Pod; endpoints and probes.
  - apiGroups: [""]
    resources: [pods/exec, pods/portforward]
    verbs: [get, create]
  # Clean-up must see all that could name a ConfigMap.
  - apiGroups: ["", apps, batch]
    resources: [replicationcontrollers, statefulsets, daemonsets, controllerrevisions, cronjobs]
    verbs: [list]

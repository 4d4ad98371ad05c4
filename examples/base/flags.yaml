# Its name never changes, so an edit does not reach running Pods.
apiVersion: v1
kind: ConfigMap
metadata:
  name: flags
data:
  CHECKOUT: classic

apiVersion: v1
kind: ConfigMap
metadata:
  name: settings
  namespace: flux-system
data:
  KUBERNETES_VERSION: v1.34.3

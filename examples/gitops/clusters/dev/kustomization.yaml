apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
- ../base
namePrefix: dev-
patches:
- target: {kind: Cluster}
  patch: |
    - {op: replace, path: /spec/topology/version, value: "${KUBERNETES_VERSION}"}
    - {op: replace, path: /spec/topology/workers/machineDeployments/0/replicas, value: "${WORKER_COUNT:=2}"}

apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata:
  name: dev
  namespace: flux-system
spec:
  sourceRef: {kind: GitRepository, name: flux-system}
  path: ./clusters/dev
  targetNamespace: fleet
  prune: true
  interval: 10m
  postBuild:
    substitute:
      WORKER_COUNT: "1"
    substituteFrom:
    - {kind: ConfigMap, name: settings}

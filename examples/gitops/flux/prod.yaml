apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata:
  name: prod
  namespace: flux-system
spec:
  sourceRef: {kind: GitRepository, name: flux-system}
  path: ./clusters/prod
  targetNamespace: fleet
  prune: true
  interval: 10m
  decryption:
    provider: sops
    secretRef: {name: sops-age}

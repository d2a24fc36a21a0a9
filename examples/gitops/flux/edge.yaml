apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata:
  name: edge-1
  namespace: flux-system
spec:
  chart:
    spec:
      sourceRef: {kind: GitRepository, name: flux-system}
      chart: ./charts/edge
      reconcileStrategy: Revision
  releaseName: edge-1
  targetNamespace: fleet
  interval: 10m
  values:
    workers: 2
    instanceType: m7i.large

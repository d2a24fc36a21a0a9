apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
- ../base
- registry.yaml
namePrefix: prod-
patches:
- path: cluster.yaml
  target: {kind: Cluster}

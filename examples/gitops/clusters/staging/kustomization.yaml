apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
- ../base
namePrefix: staging-
patches:
- patch: |
    apiVersion: cluster.x-k8s.io/v1beta2
    kind: Cluster
    metadata:
      name: shop
    spec:
      topology:
        version: v1.33.6

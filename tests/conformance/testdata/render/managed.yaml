# A class with no patches, no variables and no machines for its control plane.
apiVersion: cluster.x-k8s.io/v1beta2
kind: ClusterClass
metadata: {name: managed}
spec:
  infrastructure:
    templateRef: {apiVersion: toy.example.com/v1beta2, kind: ToyClusterTemplate, name: site}
  controlPlane:
    templateRef: {apiVersion: toy.example.com/v1beta2, kind: ToyControlPlaneTemplate, name: plane}
---
apiVersion: toy.example.com/v1beta2
kind: ToyClusterTemplate
metadata: {name: site}
spec: {template: {spec: {zone: a}}}
---
apiVersion: toy.example.com/v1beta2
kind: ToyControlPlaneTemplate
metadata: {name: plane}
spec: {template: {}}
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: Cluster
metadata: {name: a-cluster-whose-name-is-so-long-that-its-objects-names-are-cut}
spec:
  topology:
    classRef: {name: managed}
    version: v1.35.0-rc.1+build.7
    controlPlane:
      metadata: {annotations: {from: topology}}
      deletion: {nodeDrainTimeoutSeconds: 5}

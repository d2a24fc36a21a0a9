# The smallest class and Cluster. Tests append a value to the last line, and render copies it.
apiVersion: cluster.x-k8s.io/v1beta2
kind: Cluster
metadata: {name: carrier}
spec:
  topology:
    classRef: {name: carrier}
    version: v1.34.3
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: ClusterClass
metadata: {name: carrier}
spec:
  infrastructure:
    templateRef: {apiVersion: example.com/v1, kind: CarrierClusterTemplate, name: carrier}
  controlPlane:
    templateRef: {apiVersion: example.com/v1, kind: CarrierControlPlaneTemplate, name: carrier}
---
apiVersion: example.com/v1
kind: CarrierControlPlaneTemplate
metadata: {name: carrier}
spec: {template: {spec: {}}}
---
apiVersion: example.com/v1
kind: CarrierClusterTemplate
metadata: {name: carrier}
spec:
  template:
    spec:
      carried:

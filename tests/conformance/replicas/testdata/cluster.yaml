# A Cluster that needs everything that the loop makes, as Cluster API would have left it.
apiVersion: v1
kind: Secret
metadata: {name: "${NAME}-given", namespace: default}
stringData:
  username: puller
  password: first
  credentials: '[{"type": "basic_auth", "data": {"prismCentral": {"username": "u", "password": "p"}}}]'
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
kind: NutanixCluster
metadata: {name: "${NAME}", namespace: default}
spec:
  controlPlaneEndpoint: {host: 192.0.2.10, port: 6443}
  prismCentral: {address: prism.example.com, port: 9440, credentialRef: {kind: Secret, name: prism}}
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: Cluster
metadata: {name: "${NAME}", namespace: default}
spec:
  paused: ${PAUSED:=false}
  controlPlaneEndpoint: {host: 192.0.2.10, port: 6443}
  infrastructureRef: {apiGroup: infrastructure.cluster.x-k8s.io, kind: NutanixCluster, name: "${NAME}"}
  topology:
    classRef: {name: "${CLASS:=topopatch-nutanix-v2}"}
    version: v1.34.3
    variables:
    - name: clusterConfig
      value:
        addons:
          ccm: {credentials: {secretRef: {name: "${NAME}-given"}}}
        encryptionAtRest: {}
        imageRegistries:
        - url: https://registry.example.com
          credentials: {secretRef: {name: "${NAME}-given"}}

# One side of a change, for `topopatch diff`. The class is in clusterclass/nutanix/.
apiVersion: cluster.x-k8s.io/v1beta2
kind: Cluster
metadata:
  name: shop
spec:
  topology:
    classRef:
      name: topopatch-nutanix-v2
    version: v1.34.3
    controlPlane:
      replicas: 3
    workers:
      machineDeployments:
      - {name: web, class: default-worker, replicas: 8}
    variables:
    - name: clusterConfig
      value:
        dns:
          coreDNS:
            image: {tag: v1.12.4}
        nutanix:
          controlPlaneEndpoint: {host: 192.0.2.10, port: 6443, virtualIP: {}}
          prismCentralEndpoint:
            url: https://prism.example.com:9440
            credentials:
              secretRef: {name: shop-prism-central}
        addons:
          ccm: {credentials: {secretRef: {name: prism-viewer}}}
        controlPlane:
          nutanix:
            machineDetails:
              vcpuSockets: 4
              vcpusPerSocket: 1
              memorySize: 8192Mi
              systemDiskSize: 80Gi
              image: {type: name, name: ubuntu-24.04-kube-v1.34.3}
              cluster: {type: name, name: pe-1}
              subnets: [{type: name, name: kubernetes}]
    - name: workerConfig
      value:
        nutanix:
          machineDetails:
            vcpuSockets: 8
            vcpusPerSocket: 1
            memorySize: 32Gi
            systemDiskSize: 100Gi
            image: {type: name, name: ubuntu-24.04-kube-v1.34.3}
            cluster: {type: name, name: pe-1}
            subnets: [{type: name, name: kubernetes}]

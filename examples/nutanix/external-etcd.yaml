# A cluster whose API servers use an etcd that you run, for the class in clusterclass/nutanix/.
#
# Besides the Prism Central Secrets of cluster.yaml, it needs etcd's CA and a client certificate.
# It waits until both exist:
#
#   kubectl create secret generic ${CLUSTER_NAME:=external-etcd}-etcd --from-file=tls.crt=ca.crt
#   kubectl create secret tls ${CLUSTER_NAME:=external-etcd}-apiserver-etcd-client --cert client.crt --key client.key
apiVersion: cluster.x-k8s.io/v1beta2
kind: Cluster
metadata:
  name: "${CLUSTER_NAME:=external-etcd}"
spec:
  clusterNetwork:
    pods:
      cidrBlocks:
      - "${POD_CIDR:=172.20.0.0/16}"
    services:
      cidrBlocks:
      - "${SERVICE_CIDR:=172.21.0.0/16}"
  topology:
    classRef:
      name: topopatch-nutanix-v2
    version: "${KUBERNETES_VERSION:=v1.34.3}"
    controlPlane:
      replicas: ${CONTROL_PLANE_MACHINE_COUNT:=3}
    workers:
      machineDeployments:
      - name: md-0
        class: default-worker
        replicas: ${WORKER_MACHINE_COUNT:=2}
    variables:
    - name: clusterConfig
      value:
        nutanix:
          controlPlaneEndpoint:
            host: "${CONTROL_PLANE_ENDPOINT_IP:=192.0.2.14}"
            port: 6443
            virtualIP: {}
          prismCentralEndpoint:
            url: "https://${NUTANIX_ENDPOINT:=prism.example.com}:${NUTANIX_PORT:=9440}"
            credentials:
              secretRef:
                name: "${CLUSTER_NAME:=external-etcd}-prism-central"
        addons:
          # Without the cloud controller manager, no node is ever initialised.
          ccm:
            credentials:
              secretRef:
                name: "${CLUSTER_NAME:=external-etcd}-prism-viewer"
          cni:
            provider: Cilium
            multus: false
        etcd:
          external:
            # A change to this list replaces the control plane machines, so DNS names are best.
            endpoints:
            - "${ETCD_ENDPOINT_1:=https://etcd-1.example.com:2379}"
            - "${ETCD_ENDPOINT_2:=https://etcd-2.example.com:2379}"
            - "${ETCD_ENDPOINT_3:=https://etcd-3.example.com:2379}"
        controlPlane:
          nutanix:
            machineDetails:
              vcpuSockets: 4
              vcpusPerSocket: 1
              memorySize: 8Gi
              systemDiskSize: 80Gi
              bootType: "${NUTANIX_MACHINE_BOOT_TYPE:=uefi}"
              image:
                type: name
                name: "${NUTANIX_MACHINE_TEMPLATE_IMAGE_NAME:=ubuntu-24.04-kube-v1.34.3}"
              cluster:
                type: name
                name: "${NUTANIX_PRISM_ELEMENT_CLUSTER_NAME:=pe-1}"
              subnets:
              - type: name
                name: "${NUTANIX_SUBNET_NAME:=kubernetes}"
    - name: workerConfig
      value:
        nutanix:
          machineDetails:
            vcpuSockets: 8
            vcpusPerSocket: 1
            memorySize: 16Gi
            systemDiskSize: 100Gi
            bootType: "${NUTANIX_MACHINE_BOOT_TYPE:=uefi}"
            image:
              type: name
              name: "${NUTANIX_MACHINE_TEMPLATE_IMAGE_NAME:=ubuntu-24.04-kube-v1.34.3}"
            cluster:
              type: name
              name: "${NUTANIX_PRISM_ELEMENT_CLUSTER_NAME:=pe-1}"
            subnets:
            - type: name
              name: "${NUTANIX_SUBNET_NAME:=kubernetes}"

# A cluster with etcd on three machines of its own, for the class in clusterclass/nutanix/.
#
# Besides the Prism Central Secrets of cluster.yaml, it needs the two etcdadm controllers in the
# management cluster: see docs/how-to/external-etcd.md. Give the Cluster its own namespace,
# because clusterctl move refuses a namespace with etcd Machines.
apiVersion: cluster.x-k8s.io/v1beta2
kind: Cluster
metadata:
  name: "${CLUSTER_NAME:=managed-etcd}"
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
            host: "${CONTROL_PLANE_ENDPOINT_IP:=192.0.2.15}"
            port: 6443
            virtualIP: {}
          prismCentralEndpoint:
            url: "https://${NUTANIX_ENDPOINT:=prism.example.com}:${NUTANIX_PORT:=9440}"
            credentials:
              secretRef:
                name: "${CLUSTER_NAME:=managed-etcd}-prism-central"
        addons:
          # Without the cloud controller manager, no node is ever initialised.
          ccm:
            credentials:
              secretRef:
                name: "${CLUSTER_NAME:=managed-etcd}-prism-viewer"
          cni:
            provider: Cilium
            multus: false
        etcd:
          managed:
            replicas: ${ETCD_MACHINE_COUNT:=3}
            version: "${ETCD_VERSION:=3.5.24}"
            releaseURL: "${ETCD_RELEASE_URL:=https://files.example.com/etcd-v3.5.24-linux-amd64.tar.gz}"
            nutanix:
              machineDetails:
                vcpuSockets: 2
                vcpusPerSocket: 1
                memorySize: 8Gi
                systemDiskSize: 40Gi
                bootType: "${NUTANIX_MACHINE_BOOT_TYPE:=uefi}"
                # The image needs etcdadm, unless etcdadmInstallCommands installs it. It need not
                # follow the Kubernetes version.
                image:
                  type: name
                  name: "${NUTANIX_ETCD_IMAGE_NAME:=ubuntu-24.04-etcdadm}"
                cluster:
                  type: name
                  name: "${NUTANIX_PRISM_ELEMENT_CLUSTER_NAME:=pe-1}"
                # The management cluster must be able to reach port 2379 in this subnet.
                subnets:
                - type: name
                  name: "${NUTANIX_SUBNET_NAME:=kubernetes}"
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

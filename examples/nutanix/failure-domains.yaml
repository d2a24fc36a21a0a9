# A cluster spread over three Prism Elements, for the class in clusterclass/nutanix/.
#
# A machine is placed either by a failure domain or by cluster and subnets, never by both. The
# control plane's subnets must be one layer 2 network, so that the virtual IP can move among them.
#
# It needs the two Prism Central Secrets that cluster.yaml describes.
apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
kind: NutanixFailureDomain
metadata:
  name: "${CLUSTER_NAME:=spread}-fd-1"
spec:
  prismElementCluster:
    type: name
    name: "${NUTANIX_PRISM_ELEMENT_CLUSTER_NAME_1:=pe-1}"
  subnets:
  - type: name
    name: "${NUTANIX_SUBNET_NAME_1:=kubernetes}"
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
kind: NutanixFailureDomain
metadata:
  name: "${CLUSTER_NAME:=spread}-fd-2"
spec:
  prismElementCluster:
    type: name
    name: "${NUTANIX_PRISM_ELEMENT_CLUSTER_NAME_2:=pe-2}"
  subnets:
  - type: name
    name: "${NUTANIX_SUBNET_NAME_2:=kubernetes}"
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
kind: NutanixFailureDomain
metadata:
  name: "${CLUSTER_NAME:=spread}-fd-3"
spec:
  prismElementCluster:
    type: name
    name: "${NUTANIX_PRISM_ELEMENT_CLUSTER_NAME_3:=pe-3}"
  subnets:
  - type: name
    name: "${NUTANIX_SUBNET_NAME_3:=kubernetes}"
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: Cluster
metadata:
  name: "${CLUSTER_NAME:=spread}"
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
      - name: md-1
        class: default-worker
        replicas: ${WORKER_MACHINE_COUNT:=1}
        failureDomain: "${CLUSTER_NAME:=spread}-fd-1"
      - name: md-2
        class: default-worker
        replicas: ${WORKER_MACHINE_COUNT:=1}
        failureDomain: "${CLUSTER_NAME:=spread}-fd-2"
      - name: md-3
        class: default-worker
        replicas: ${WORKER_MACHINE_COUNT:=1}
        failureDomain: "${CLUSTER_NAME:=spread}-fd-3"
      # No failure domain, so this pool names its own Prism Element and subnet. An override
      # replaces the whole of workerConfig, so it repeats the rest too.
      - name: storage
        class: default-worker
        replicas: 1
        variables:
          overrides:
          - name: workerConfig
            value:
              nutanix:
                machineDetails:
                  vcpuSockets: 4
                  vcpusPerSocket: 1
                  memorySize: 32Gi
                  systemDiskSize: 100Gi
                  bootType: "${NUTANIX_MACHINE_BOOT_TYPE:=uefi}"
                  imageLookup:
                    baseOS: "${NUTANIX_MACHINE_BASE_OS:=ubuntu-24.04}"
                  cluster:
                    type: name
                    name: "${NUTANIX_PRISM_ELEMENT_CLUSTER_NAME_1:=pe-1}"
                  subnets:
                  - type: name
                    name: "${NUTANIX_SUBNET_NAME_1:=kubernetes}"
                  dataDisks:
                  - diskSize: 500Gi
                    deviceProperties:
                      deviceType: Disk
                      adapterType: SCSI
                      deviceIndex: 1
                    storageConfig:
                      diskMode: Flash
    variables:
    - name: clusterConfig
      value:
        nutanix:
          controlPlaneEndpoint:
            # A free address in the control plane's subnet, outside its DHCP pool.
            host: "${CONTROL_PLANE_ENDPOINT_IP:=192.0.2.20}"
            # kube-vip does not forward ports, so this must be the API servers' port.
            port: 6443
            virtualIP: {}
          prismCentralEndpoint:
            url: "https://${NUTANIX_ENDPOINT:=prism.example.com}:${NUTANIX_PORT:=9440}"
            credentials:
              secretRef:
                name: "${CLUSTER_NAME:=spread}-prism-central"
        addons:
          # Without the cloud controller manager, no node is ever initialised.
          ccm:
            credentials:
              secretRef:
                name: "${CLUSTER_NAME:=spread}-prism-viewer"
          cni:
            provider: Cilium
            multus: false
        controlPlane:
          nutanix:
            failureDomains:
            - "${CLUSTER_NAME:=spread}-fd-1"
            - "${CLUSTER_NAME:=spread}-fd-2"
            - "${CLUSTER_NAME:=spread}-fd-3"
            machineDetails:
              vcpuSockets: 4
              vcpusPerSocket: 1
              memorySize: 8Gi
              systemDiskSize: 80Gi
              bootType: "${NUTANIX_MACHINE_BOOT_TYPE:=uefi}"
              # Takes the newest image named capx-<baseOS>-<Kubernetes version>-*, so an upgrade
              # needs no edit here.
              imageLookup:
                baseOS: "${NUTANIX_MACHINE_BASE_OS:=ubuntu-24.04}"
    - name: workerConfig
      value:
        nutanix:
          machineDetails:
            vcpuSockets: 8
            vcpusPerSocket: 1
            memorySize: 16Gi
            systemDiskSize: 100Gi
            bootType: "${NUTANIX_MACHINE_BOOT_TYPE:=uefi}"
            imageLookup:
              baseOS: "${NUTANIX_MACHINE_BASE_OS:=ubuntu-24.04}"

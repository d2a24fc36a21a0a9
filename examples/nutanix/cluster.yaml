# A cluster on one Prism Element, for the class in clusterclass/nutanix/.
#
# It needs three Secrets in the same namespace. `-prism-central` has the account that creates
# machines, and the Nutanix provider deletes it with the cluster. `-prism-viewer` has a read-only
# account, and is copied into the workload cluster. Put each account into a file like this:
#
#   [{"type": "basic_auth", "data": {"prismCentral": {"username": "...", "password": "..."}}}]
#
# and run:
#
#   kubectl create secret generic ${CLUSTER_NAME:=demo}-prism-central --from-file=credentials=admin.json
#   kubectl create secret generic ${CLUSTER_NAME:=demo}-prism-viewer --from-file=credentials=viewer.json
#
# `-prism-storage` has an account that manages volumes, and is also copied there. Its file
# has one line, HOST:PORT:USER:PASSWORD, with no line break at the end:
#
#   kubectl create secret generic ${CLUSTER_NAME:=demo}-prism-storage --from-file=key=storage.txt
apiVersion: cluster.x-k8s.io/v1beta2
kind: Cluster
metadata:
  name: "${CLUSTER_NAME:=demo}"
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
            # A free address in the machines' subnet, outside its DHCP pool.
            host: "${CONTROL_PLANE_ENDPOINT_IP:=192.0.2.10}"
            # kube-vip does not forward ports, so this must be the API servers' port.
            port: 6443
            # Runs kube-vip. Remove it if a load balancer of your own serves the endpoint.
            virtualIP: {}
          prismCentralEndpoint:
            url: "https://${NUTANIX_ENDPOINT:=prism.example.com}:${NUTANIX_PORT:=9440}"
            credentials:
              secretRef:
                name: "${CLUSTER_NAME:=demo}-prism-central"
        addons:
          # Without the cloud controller manager, no node is ever initialised.
          ccm:
            credentials:
              secretRef:
                name: "${CLUSTER_NAME:=demo}-prism-viewer"
          cni:
            provider: Cilium
            multus: false
          csi:
            defaultStorage:
              provider: nutanix
              storageClassConfig: volumes
            providers:
              nutanix:
                credentials:
                  secretRef:
                    name: "${CLUSTER_NAME:=demo}-prism-storage"
                storageClassConfigs:
                  volumes:
                    allowExpansion: true
                    parameters:
                      storageContainer: "${NUTANIX_STORAGE_CONTAINER_NAME:=default-container}"
        extraAPIServerCertSANs:
        - "${API_SERVER_DNS_NAME:=api.example.com}"
        controlPlane:
          nutanix:
            machineDetails:
              vcpuSockets: 4
              vcpusPerSocket: 1
              memorySize: 8Gi
              systemDiskSize: 80Gi
              bootType: "${NUTANIX_MACHINE_BOOT_TYPE:=uefi}"
              # An image holds one Kubernetes version: change the two together.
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

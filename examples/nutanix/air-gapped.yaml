# A cluster with no route to the internet, for the class in clusterclass/nutanix/. Every image comes
# from one mirror, which has a private CA and needs a login.
#
# Besides the Prism Central Secrets that cluster.yaml describes, it needs the mirror's Secret:
#
#   kubectl create secret generic ${CLUSTER_NAME:=air-gapped}-mirror \
#     --from-file=ca.crt --from-file=username --from-file=password
apiVersion: cluster.x-k8s.io/v1beta2
kind: Cluster
metadata:
  name: "${CLUSTER_NAME:=air-gapped}"
  annotations:
    # Lists the keys of each registry Secret. Patches read this list, not the Secret itself.
    # topopatch adds it if you do not. If you set it, `render` does not need the Secret.
    topopatch.io/registry-secret-keys: >-
      {"${CLUSTER_NAME:=air-gapped}-mirror":["ca.crt","password","username"]}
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
            host: "${CONTROL_PLANE_ENDPOINT_IP:=192.0.2.40}"
            # kube-vip does not forward ports, so this must be the API servers' port.
            port: 6443
            # Runs kube-vip. Remove it if a load balancer of your own serves the endpoint.
            virtualIP: {}
          prismCentralEndpoint:
            url: "https://${NUTANIX_ENDPOINT:=prism.example.com}:${NUTANIX_PORT:=9440}"
            credentials:
              secretRef:
                name: "${CLUSTER_NAME:=air-gapped}-prism-central"
        addons:
          # Without the cloud controller manager, no node is ever initialised.
          ccm:
            credentials:
              secretRef:
                name: "${CLUSTER_NAME:=air-gapped}-prism-viewer"
          cni:
            provider: Cilium
            multus: false
          # It must hold the charts that `topopatch addons charts nutanix` lists.
          chartRepository:
            url: "${CHART_REPOSITORY_URL:=https://charts.example.com}"
        # Tried first for every image: registry.k8s.io/pause is pulled as mirror/pause.
        globalImageRegistryMirror:
          url: "https://${MIRROR:=registry.example.com/mirror}"
          credentials:
            secretRef:
              name: "${CLUSTER_NAME:=air-gapped}-mirror"
        ntp:
          servers:
          - "${NTP_SERVER:=ntp.example.com}"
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

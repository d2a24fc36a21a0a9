# A cluster with encrypted Secrets, Pod security and a locked-down kubelet, for the class in
# clusterclass/nutanix/. The audit log and etcd's TLS settings need no variable.
#
# It needs the Prism Central Secrets that cluster.yaml describes. topopatch makes the encryption key,
# as the Secret ${CLUSTER_NAME:=hardened}-encryption-config: back that up.
apiVersion: cluster.x-k8s.io/v1beta2
kind: Cluster
metadata:
  name: "${CLUSTER_NAME:=hardened}"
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
            host: "${CONTROL_PLANE_ENDPOINT_IP:=192.0.2.30}"
            # kube-vip does not forward ports, so this must be the API servers' port.
            port: 6443
            # Runs kube-vip. Remove it if a load balancer of your own serves the endpoint.
            virtualIP: {}
          prismCentralEndpoint:
            url: "https://${NUTANIX_ENDPOINT:=prism.example.com}:${NUTANIX_PORT:=9440}"
            credentials:
              secretRef:
                name: "${CLUSTER_NAME:=hardened}-prism-central"
        addons:
          # Without the cloud controller manager, no node is ever initialised.
          ccm:
            credentials:
              secretRef:
                name: "${CLUSTER_NAME:=hardened}-prism-viewer"
          cni:
            provider: Cilium
            multus: false
        extraAPIServerCertSANs:
        - "${API_SERVER_DNS_NAME:=api.example.com}"
        # Choose the cipher before the cluster is created. It cannot change afterwards.
        encryptionAtRest:
          providers:
          - secretbox: {}
        podSecurityAdmission:
          enforce: baseline
          audit: restricted
          warn: restricted
          exemptions:
            # Add the namespaces of network and storage plugins, or label them privileged.
            namespaces:
            - kube-system
        kubeProxy:
          mode: "${KUBE_PROXY_MODE:=nftables}"
        # CoreDNS is upgraded together with Kubernetes.
        dns:
          coreDNS: {}
        # Certificates and audit records are only as good as the clock.
        ntp:
          servers:
          - "${NTP_SERVER:=ntp.example.com}"
        # With no password hash, only the key logs in.
        users:
        - name: "${SSH_USER:=ops}"
          sshAuthorizedKeys:
          - "${SSH_AUTHORIZED_KEY:=ssh-ed25519 REPLACE-WITH-YOUR-PUBLIC-KEY}"
          sudo: ALL=(ALL) NOPASSWD:ALL
        controlPlane:
          autoRenewCertificates:
            daysBeforeExpiry: ${CERTIFICATE_RENEWAL_DAYS:=60}
          # A list replaces kubeadm's taint, so it is repeated here. The second taint keeps
          # away Pods that tolerate only the first.
          taints:
          - key: node-role.kubernetes.io/control-plane
            effect: NoSchedule
          - key: CriticalAddonsOnly
            effect: NoSchedule
          # The default would let a node with an unsupported kernel join.
          nodeRegistration:
            ignorePreflightErrors: []
          kubeletConfiguration:
            protectKernelDefaults: true
            seccompDefault: true
            podPidsLimit: 4096
            containerLogMaxSize: 50Mi
            containerLogMaxFiles: 5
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
        nodeRegistration:
          ignorePreflightErrors: []
        kubeletConfiguration:
          automaticReservations:
            profile: CapacityTiered
          # Only CPU is enforced, since a limit on memory could kill the kubelet.
          enforceNodeAllocatable: [pods, kube-reserved-compressible]
          protectKernelDefaults: true
          seccompDefault: true
          podPidsLimit: 4096
          containerLogMaxSize: 50Mi
          containerLogMaxFiles: 5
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

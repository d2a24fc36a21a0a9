# A cluster with single sign-on, an audit trail and tuned nodes, for the class in clusterclass/nutanix/.
#
# Besides the Prism Central Secrets that cluster.yaml describes, it needs the Secret
# ${CLUSTER_NAME:=production}-agents. Its key `audit` is a kubeconfig for your audit server, and its
# key `token` becomes a file on the workers.
apiVersion: cluster.x-k8s.io/v1beta2
kind: Cluster
metadata:
  name: "${CLUSTER_NAME:=production}"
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
      - name: gpu
        class: default-worker
        replicas: ${GPU_MACHINE_COUNT:=1}
        metadata:
          labels:
            # A kubelet may not give itself a role, so Cluster API copies this label to the Nodes.
            node-role.kubernetes.io/gpu: ""
        variables:
          overrides:
          # This is merged over workerConfig, so the image and the rest are not repeated.
          - name: poolConfig
            value:
              nodeLabels:
                example.com/tier: gpu
              taints:
              - key: nvidia.com/gpu
              nutanix:
                machineDetails:
                  memorySize: 64Gi
                  gpus:
                  - type: name
                    name: "${NUTANIX_GPU_NAME:=Ampere 40}"
    variables:
    - name: clusterConfig
      value:
        nutanix:
          controlPlaneEndpoint:
            host: "${CONTROL_PLANE_ENDPOINT_IP:=192.0.2.90}"
            port: 6443
            virtualIP: {}
          prismCentralEndpoint:
            url: "https://${NUTANIX_ENDPOINT:=prism.example.com}:${NUTANIX_PORT:=9440}"
            credentials:
              secretRef:
                name: "${CLUSTER_NAME:=production}-prism-central"
        addons:
          ccm:
            credentials:
              secretRef:
                name: "${CLUSTER_NAME:=production}-prism-viewer"
          cni:
            provider: Cilium
            multus: false
          custom:
          # Approves the certificates that serverTLSBootstrap asks for.
          - name: kubelet-csr-approver
            chart: kubelet-csr-approver
            version: 1.2.11
            namespace: kube-system
            chartRepository:
              url: https://postfinance.github.io/kubelet-csr-approver
            extraValues:
              providerRegex: "^${CLUSTER_NAME:=production}-[-a-z0-9]+"
              bypassDnsResolution: true
        encryptionAtRest:
          providers:
          - secretbox: {}
        featureGates:
          ImageVolume: true
        controlPlane:
          oidc:
            issuerURL: "${OIDC_ISSUER_URL:=https://id.example.com}"
            clientID: "${OIDC_CLIENT_ID:=kubernetes}"
            usernameClaim: email
            groupsClaim: groups
            groupsPrefix: "oidc:"
          audit:
            policy: |
              apiVersion: audit.k8s.io/v1
              kind: Policy
              omitStages: [RequestReceived]
              rules:
              - level: None
                userGroups: ["system:nodes"]
                verbs: [get, list, watch]
              - level: Metadata
            retention:
              maxAge: 90
            webhook:
              configFrom:
                secret:
                  name: "${CLUSTER_NAME:=production}-agents"
                  key: audit
          apiServer:
            extraArgs:
              enable-admission-plugins: DenyServiceExternalIPs
              event-ttl: 6h
          controllerManager:
            extraArgs:
              node-monitor-grace-period: 60s
          scheduler:
            extraArgs:
              v: "2"
          etcd:
            extraArgs:
              quota-backend-bytes: "8589934592"
          nodeLabels:
            example.com/tier: control-plane
          kubeletConfiguration:
            serverTLSBootstrap: true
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
        nodeLabels:
          example.com/tier: general
          example.com/site: "${SITE:=ams}"
        kubeletExtraArgs:
          allowed-unsafe-sysctls: net.core.somaxconn
        kubeletConfiguration:
          serverTLSBootstrap: true
        kernelModules: [nvme-tcp]
        sysctls:
          net.ipv4.tcp_keepalive_time: "600"
        trustedCAs:
        # Put your own CA here. Nobody has the private key of this example CA.
        - |
          -----BEGIN CERTIFICATE-----
          MIIBlzCCAT2gAwIBAgIUdmEdKvwk4q/JlnR3KBQvoIn1kSMwCgYIKoZIzj0EAwIw
          ITEfMB0GA1UEAwwWRXhhbXBsZSBDQSB3aXRoIG5vIGtleTAeFw0yNzAxMDEwMjE0
          MjFaFw00NjEyMjcwMjE0MjFaMCExHzAdBgNVBAMMFkV4YW1wbGUgQ0Egd2l0aCBu
          byBrZXkwWTATBgcqhkjOPQIBBggqhkjOPQMBBwNCAAQLyJQSf8rdVd6qVqqj1Ne+
          IFJXgWqkRFHmdMulpTYzWz3tNBQupVW3Huznef05qN9o1BKc9V7HcPlmMKKX+LZV
          o1MwUTAdBgNVHQ4EFgQU7Z1JDRnbTNA8zSKQze6vqlH+hsQwHwYDVR0jBBgwFoAU
          7Z1JDRnbTNA8zSKQze6vqlH+hsQwDwYDVR0TAQH/BAUwAwEB/zAKBggqhkjOPQQD
          AgNIADBFAiEAjkBT0VvRYGZnnwrUCf2as5WYWMGyZhXKSwDiXSmrKJACIC9Y+vnD
          I8M2L91ur19Fc8gRQu61gw2zYkpV/xzXoBPI
          -----END CERTIFICATE-----
        files:
        - path: /etc/agent/alert.tmpl
          content: |
            {{ .Node }} is down.
        - path: /etc/agent/token
          contentFrom:
            secret:
              name: "${CLUSTER_NAME:=production}-agents"
              key: token
        preKubeadmCommands:
        - mkdir -p /var/lib/agent
        postKubeadmCommands:
        - date > /var/lib/agent/joined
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

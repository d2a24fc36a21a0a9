# The benchmark's Cluster. Defaults are spelt out, as they are in what Cluster API sends. Further
# pools are copies of these two, in turn.
apiVersion: cluster.x-k8s.io/v1beta2
kind: Cluster
metadata:
  name: production-eu-1
  namespace: default
  labels:
    cluster.x-k8s.io/provider: nutanix
spec:
  clusterNetwork:
    pods: {cidrBlocks: [172.20.0.0/16]}
    services: {cidrBlocks: [172.21.0.0/16]}
  topology:
    classRef: {name: topopatch-nutanix-v2}
    version: v1.34.3
    controlPlane: {replicas: 3}
    variables:
    - name: clusterConfig
      value:
        nutanix:
          controlPlaneEndpoint:
            host: 192.0.2.30
            port: 6443
            virtualIP: {provider: KubeVIP}
          prismCentralEndpoint:
            url: https://prism.example.com:9440
            credentials: {secretRef: {name: prism-central}}
        addons:
          ccm: {strategy: HelmAddon, credentials: {secretRef: {name: prism-viewer}}}
        encryptionAtRest:
          providers: [secretbox: {}]
        podSecurityAdmission:
          enforce: baseline
          audit: restricted
          warn: restricted
          exemptions:
            namespaces: [kube-system, storage]
            usernames: [deployer]
        kubeProxy: {mode: nftables}
        ntp:
          servers: [time.example.com, 192.0.2.5]
        users:
        - name: oncall
          sshAuthorizedKeys:
          - ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAINotARealKeyNotARealKeyNotARealKeyNotARealKe oncall@example.com
          sudo: ALL=(ALL) NOPASSWD:ALL
        - name: console
          hashedPassword: $6$example$notARealHash
        controlPlane:
          autoRenewCertificates: {daysBeforeExpiry: 60}
          nodeRegistration:
            ignorePreflightErrors: [SystemVerification]
          taints:
          - {key: node-role.kubernetes.io/control-plane, effect: NoSchedule}
          kubeletConfiguration:
            maxPods: 60
            podPidsLimit: 4096
            maxParallelImagePulls: 3
            cpuManagerPolicy: static
            topologyManagerPolicy: restricted
            seccompDefault: true
            protectKernelDefaults: true
            containerLogMaxSize: 20Mi
            containerLogMaxFiles: 8
            imageGCHighThresholdPercent: 75
            imageGCLowThresholdPercent: 60
            shutdownGracePeriod: 45s
            shutdownGracePeriodCriticalPods: 15s
            enforceNodeAllocatable: [pods, system-reserved]
            systemReserved: {cpu: 400m, memory: 768Mi}
            kubeReserved: {cpu: 300m, memory: 512Mi}
            evictionHard:
              memory.available: 250Mi
              nodefs.available: 8%
              nodefs.inodesFree: 4%
              imagefs.available: 12%
              imagefs.inodesFree: 4%
            evictionSoft: {memory.available: 600Mi}
            evictionSoftGracePeriod: {memory.available: 2m}
          nutanix:
            machineDetails:
              vcpuSockets: 4
              vcpusPerSocket: 1
              memorySize: 8Gi
              systemDiskSize: 100Gi
              bootType: uefi
              imageLookup: {baseOS: ubuntu-24.04, format: "{{.BaseOS}}-kube-{{.K8sVersion}}-*"}
              cluster: {type: name, name: pe-1}
              subnets: [{type: name, name: kubernetes}]
    - name: workerConfig
      value:
        nodeRegistration:
          ignorePreflightErrors: [SystemVerification, Swap]
        kubeletConfiguration:
          automaticReservations: {profile: CapacityTiered}
        nutanix:
          machineDetails:
            vcpuSockets: 8
            vcpusPerSocket: 1
            memorySize: 16Gi
            systemDiskSize: 100Gi
            bootType: uefi
            imageLookup: {baseOS: ubuntu-24.04, format: "{{.BaseOS}}-kube-{{.K8sVersion}}-*"}
            cluster: {type: name, name: pe-1}
            subnets: [{type: name, name: kubernetes}]
    workers:
      machineDeployments:
      - name: general
        class: default-worker
        replicas: 3
      - name: storage
        class: default-worker
        replicas: 3
        variables:
          overrides:
          - name: workerConfig
            value:
              nodeRegistration:
                ignorePreflightErrors: [SystemVerification]
              taints:
              - {key: example.com/workload, value: storage, effect: NoSchedule}
              - {key: example.com/large, effect: PreferNoSchedule}
              kubeletConfiguration:
                maxPods: 150
                podPidsLimit: 4096
                maxParallelImagePulls: 3
                cpuManagerPolicy: static
                topologyManagerPolicy: restricted
                seccompDefault: true
                protectKernelDefaults: true
                containerLogMaxSize: 20Mi
                containerLogMaxFiles: 8
                imageGCHighThresholdPercent: 75
                imageGCLowThresholdPercent: 60
                shutdownGracePeriod: 45s
                shutdownGracePeriodCriticalPods: 15s
                enforceNodeAllocatable: [pods, system-reserved]
                systemReserved: {cpu: 400m, memory: 768Mi}
                kubeReserved: {cpu: 300m, memory: 512Mi}
                evictionHard:
                  memory.available: 250Mi
                  nodefs.available: 8%
                  nodefs.inodesFree: 4%
                  imagefs.available: 12%
                  imagefs.inodesFree: 4%
                evictionSoft: {memory.available: 600Mi}
                evictionSoftGracePeriod: {memory.available: 2m}
              nutanix:
                machineDetails:
                  vcpuSockets: 16
                  vcpusPerSocket: 1
                  memorySize: 64Gi
                  systemDiskSize: 100Gi
                  bootType: uefi
                  imageLookup: {baseOS: ubuntu-24.04, format: "{{.BaseOS}}-kube-{{.K8sVersion}}-*"}
                  cluster: {type: name, name: pe-1}
                  subnets: [{type: name, name: kubernetes}]

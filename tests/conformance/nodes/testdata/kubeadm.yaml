# A class with eviction thresholds of its own, and a Cluster whose text is awkward for each reader.
apiVersion: cluster.x-k8s.io/v1beta2
kind: ClusterClass
metadata:
  name: nodes
spec:
  infrastructure:
    templateRef: {apiVersion: infrastructure.cluster.x-k8s.io/v1beta2, kind: DevClusterTemplate, name: nodes}
  controlPlane:
    templateRef: {apiVersion: controlplane.cluster.x-k8s.io/v1beta2, kind: KubeadmControlPlaneTemplate, name: nodes}
    machineInfrastructure:
      templateRef: {apiVersion: infrastructure.cluster.x-k8s.io/v1beta2, kind: DevMachineTemplate, name: nodes}
  workers:
    machinePools:
    - class: cloud-init
      bootstrap:
        templateRef: {apiVersion: bootstrap.cluster.x-k8s.io/v1beta2, kind: KubeadmConfigTemplate, name: cloud-init}
      infrastructure:
        templateRef: {apiVersion: infrastructure.cluster.x-k8s.io/v1beta2, kind: DevMachinePoolTemplate, name: nodes}
    machineDeployments:
    - class: ignition
      bootstrap:
        templateRef: {apiVersion: bootstrap.cluster.x-k8s.io/v1beta2, kind: KubeadmConfigTemplate, name: ignition}
      infrastructure:
        templateRef: {apiVersion: infrastructure.cluster.x-k8s.io/v1beta2, kind: DevMachineTemplate, name: nodes}
  patches:
  - name: topopatch
    external:
      discoverVariablesExtension: generic-variables-v2.topopatch
      generatePatchesExtension: generic-patches-v2.topopatch
      validateTopologyExtension: generic-validate-v2.topopatch
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: DevClusterTemplate
metadata: {name: nodes}
spec: {template: {spec: {backend: {inMemory: {}}}}}
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: DevMachineTemplate
metadata: {name: nodes}
spec: {template: {spec: {backend: {inMemory: {}}}}}
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: DevMachinePoolTemplate
metadata: {name: nodes}
spec: {template: {spec: {backend: {docker: {}}}}}
---
apiVersion: controlplane.cluster.x-k8s.io/v1beta2
kind: KubeadmControlPlaneTemplate
metadata: {name: nodes}
spec:
  template:
    spec:
      kubeadmConfigSpec:
        files:
        - path: /etc/kubernetes/patches/kubeletconfiguration+merge.yaml
          content: 'evictionHard: {nodefs.available: 3%, memory.available: 50Mi}'
---
apiVersion: bootstrap.cluster.x-k8s.io/v1beta2
kind: KubeadmConfigTemplate
metadata: {name: cloud-init}
spec:
  template:
    spec:
      files:
      - path: /opt/kubeadm patches/kubeletconfiguration0+strategic.yaml
        content: 'evictionHard: {nodefs.available: 3%}'
      - path: /etc/motd
        content: This is {{ ds.meta_data.hostname }}.
      joinConfiguration:
        patches: {directory: /opt/kubeadm patches}
---
apiVersion: bootstrap.cluster.x-k8s.io/v1beta2
kind: KubeadmConfigTemplate
metadata: {name: ignition}
spec: {template: {spec: {format: ignition}}}
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: Cluster
metadata:
  name: demo
spec:
  clusterNetwork:
    pods: {cidrBlocks: [10.1.0.0/16]}
  topology:
    classRef: {name: nodes}
    version: v1.34.3
    workers:
      machinePools:
      - {name: automatic, class: cloud-init}
      machineDeployments:
      - {name: ignition, class: ignition}
    variables:
    - name: workerConfig
      value:
        kubeletConfiguration:
          automaticReservations: {profile: CapacityTiered}
          cpuManagerPolicy: static
          maxParallelImagePulls: 0
    - name: clusterConfig
      value:
        proxy:
          http: http://proxy.example.com:3128
          https: http://me:p%40ss;'$HOME'%5C%22@proxy.example.com:3129
          additionalNo: [.example.com]
        ntp:
          servers: [time.example.com, 192.0.2.123, '2001:db8::']
        users:
        - name: ops
          sudo: 'ALL=(ALL) NOPASSWD: ALL'
          sshAuthorizedKeys:
          - 'ssh-ed25519 AAAA key #2'
          - command="echo \"a\"" ssh-ed25519 BBBB zoë
        - {name: audit, hashedPassword: '*'}
        controlPlane:
          kubeletConfiguration:
            containerLogMaxFiles: 3
            containerLogMaxSize: '1048576'
            cpuManagerPolicy: static
            enforceNodeAllocatable: [system-reserved, pods, kube-reserved-compressible]
            evictionHard: {memory.available: 200Mi}
            evictionSoft: {memory.available: 500Mi}
            evictionSoftGracePeriod: {memory.available: 90s}
            imageGCHighThresholdPercent: 80
            imageGCLowThresholdPercent: 70
            kubeReserved: {cpu: 250m}
            maxParallelImagePulls: 4
            maxPods: 200
            memoryManagerPolicy: None
            podPidsLimit: 2048
            protectKernelDefaults: true
            seccompDefault: true
            shutdownGracePeriod: 60s
            shutdownGracePeriodCriticalPods: 20s
            systemReserved: {cpu: '0.5', memory: 1024Mi}
            topologyManagerPolicy: best-effort

# Both EKS bootstrap kinds under both owners, with every setting that they share. The AWS provider
# has no pool template, so the pools borrow one. tests/slow/capa reads this too.
apiVersion: cluster.x-k8s.io/v1beta2
kind: ClusterClass
metadata:
  name: nodes
spec:
  infrastructure:
    templateRef: {apiVersion: infrastructure.cluster.x-k8s.io/v1beta2, kind: AWSManagedClusterTemplate, name: nodes}
  controlPlane:
    templateRef: {apiVersion: controlplane.cluster.x-k8s.io/v1beta2, kind: AWSManagedControlPlaneTemplate, name: nodes}
  workers:
    machineDeployments:
    - class: al2
      bootstrap:
        templateRef: {apiVersion: bootstrap.cluster.x-k8s.io/v1beta2, kind: EKSConfigTemplate, name: nodes}
      infrastructure:
        templateRef: {apiVersion: infrastructure.cluster.x-k8s.io/v1beta2, kind: AWSMachineTemplate, name: al2}
    - class: al2023
      bootstrap:
        templateRef: {apiVersion: bootstrap.cluster.x-k8s.io/v1beta2, kind: NodeadmConfigTemplate, name: nodes}
      infrastructure:
        templateRef: {apiVersion: infrastructure.cluster.x-k8s.io/v1beta2, kind: AWSMachineTemplate, name: al2023}
    machinePools:
    - class: al2
      bootstrap:
        templateRef: {apiVersion: bootstrap.cluster.x-k8s.io/v1beta2, kind: EKSConfigTemplate, name: nodes}
      infrastructure:
        templateRef: {apiVersion: infrastructure.cluster.x-k8s.io/v1beta2, kind: DevMachinePoolTemplate, name: nodes}
    - class: al2023
      bootstrap:
        templateRef: {apiVersion: bootstrap.cluster.x-k8s.io/v1beta2, kind: NodeadmConfigTemplate, name: nodes}
      infrastructure:
        templateRef: {apiVersion: infrastructure.cluster.x-k8s.io/v1beta2, kind: DevMachinePoolTemplate, name: nodes}
  patches:
  - name: topopatch
    external:
      discoverVariablesExtension: eks-variables-v2.topopatch
      generatePatchesExtension: eks-patches-v2.topopatch
      validateTopologyExtension: eks-validate-v2.topopatch
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: AWSManagedClusterTemplate
metadata: {name: nodes}
spec: {template: {spec: {}}}
---
apiVersion: controlplane.cluster.x-k8s.io/v1beta2
kind: AWSManagedControlPlaneTemplate
metadata: {name: nodes}
spec: {template: {spec: {region: eu-west-1}}}
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: AWSMachineTemplate
metadata: {name: al2}
spec: {template: {spec: {instanceType: m5.large, ami: {eksLookupType: AmazonLinux}}}}
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: AWSMachineTemplate
metadata: {name: al2023}
spec:
  template:
    spec:
      instanceType: m5.large
      ami: {eksLookupType: AmazonLinux2023}
      cloudInit: {insecureSkipSecretsManager: true}
      instanceMetadataOptions: {httpTokens: required, httpPutResponseHopLimit: 1}
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: DevMachinePoolTemplate
metadata: {name: nodes}
spec: {template: {spec: {backend: {docker: {}}}}}
---
apiVersion: bootstrap.cluster.x-k8s.io/v1beta2
kind: EKSConfigTemplate
metadata: {name: nodes}
spec: {template: {spec: {kubeletExtraArgs: {register-with-taints: 'class:NoSchedule'}}}}
---
apiVersion: bootstrap.cluster.x-k8s.io/v1beta2
kind: NodeadmConfigTemplate
metadata: {name: nodes}
spec: {template: {spec: {kubelet: {flags: ['--register-with-taints=class:NoSchedule']}}}}
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: Cluster
metadata:
  name: demo
  annotations:
    topopatch.io/registry-secret-keys: '{"mirror":["ca.crt","password","username"]}'
spec:
  clusterNetwork:
    services: {cidrBlocks: [172.20.0.0/16]}
  topology:
    classRef: {name: nodes}
    version: v1.32.3
    workers:
      machineDeployments:
      - {name: al2, class: al2}
      - {name: al2023, class: al2023}
      machinePools:
      - {name: al2-pool, class: al2}
      - {name: al2023-pool, class: al2023}
    variables:
    - name: clusterConfig
      value:
        proxy:
          https: http://me:p%40ss@proxy.example.com:3128
        ntp:
          servers: [time.example.com, '2001:db8::']
        users:
        - name: ops
          sudo: 'ALL=(ALL) NOPASSWD: ALL'
          sshAuthorizedKeys: ['ssh-ed25519 AAAA key #2']
        - {name: audit, hashedPassword: $6$salt$hash}
        globalImageRegistryMirror:
          url: https://mirror.example.com
          credentials: {secretRef: {name: mirror}}
    - name: workerConfig
      value:
        eks:
          placementGroup: {name: racks}
        taints:
        - {key: dedicated, value: db}
        kubeletConfiguration:
          containerLogMaxFiles: 3
          containerLogMaxSize: '1048576'
          cpuManagerPolicy: static
          enforceNodeAllocatable: [pods]
          evictionHard: {memory.available: 200Mi}
          evictionSoft: {nodefs.available: 15%}
          evictionSoftGracePeriod: {nodefs.available: 90s}
          imageGCHighThresholdPercent: 80
          imageGCLowThresholdPercent: 70
          kubeReserved: {cpu: 250m, memory: 1Gi}
          maxParallelImagePulls: 0
          maxPods: 200
          memoryManagerPolicy: None
          podPidsLimit: 2048
          protectKernelDefaults: true
          seccompDefault: true
          systemReserved: {cpu: '0.5'}
          topologyManagerPolicy: best-effort

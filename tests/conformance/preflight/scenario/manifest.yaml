# A Nutanix class with no patch, so that its templates say exactly what each machine refers to.
apiVersion: cluster.x-k8s.io/v1beta2
kind: ClusterClass
metadata: {name: plain}
spec:
  infrastructure:
    templateRef: {apiVersion: infrastructure.cluster.x-k8s.io/v1beta1, kind: NutanixClusterTemplate, name: plain}
  controlPlane:
    templateRef: {apiVersion: controlplane.cluster.x-k8s.io/v1beta2, kind: KubeadmControlPlaneTemplate, name: plain}
    machineInfrastructure:
      templateRef: {apiVersion: infrastructure.cluster.x-k8s.io/v1beta1, kind: NutanixMachineTemplate, name: control-plane}
  workers:
    machineDeployments:
    - class: worker
      bootstrap:
        templateRef: {apiVersion: bootstrap.cluster.x-k8s.io/v1beta2, kind: KubeadmConfigTemplate, name: plain}
      infrastructure:
        templateRef: {apiVersion: infrastructure.cluster.x-k8s.io/v1beta1, kind: NutanixMachineTemplate, name: worker}
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
kind: NutanixClusterTemplate
metadata: {name: plain}
spec:
  template:
    spec:
      controlPlaneEndpoint: {host: 127.0.0.1, port: 6443}
      prismCentral:
        credentialRef: {kind: Secret, name: prism-central}
---
apiVersion: controlplane.cluster.x-k8s.io/v1beta2
kind: KubeadmControlPlaneTemplate
metadata: {name: plain}
spec:
  template:
    spec:
      kubeadmConfigSpec: {format: cloud-config}
---
apiVersion: bootstrap.cluster.x-k8s.io/v1beta2
kind: KubeadmConfigTemplate
metadata: {name: plain}
spec:
  template:
    spec: {format: cloud-config}
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
kind: NutanixMachineTemplate
metadata: {name: control-plane}
spec:
  template:
    spec:
      vcpuSockets: 2
      vcpusPerSocket: 1
      memorySize: 4Gi
      systemDiskSize: 40Gi
      cluster: {type: name, name: east}
      subnet: [{type: name, name: nodes}]
      image: {type: name, name: ubuntu-kube-v1.34.3}
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
kind: NutanixMachineTemplate
metadata: {name: worker}
spec:
  template:
    spec:
      vcpuSockets: 4
      vcpusPerSocket: 1
      memorySize: 8Gi
      systemDiskSize: 40Gi
      cluster: {type: name, name: east}
      subnet: [{type: name, name: nodes}]
      image: {type: name, name: ubuntu-kube-v1.34.3}
---
apiVersion: v1
kind: Secret
metadata: {name: prism-central}
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: Cluster
metadata:
  name: demo
  annotations:
    # The command would otherwise dial the control plane endpoint, which no test serves.
    topopatch.io/skip-preflight: endpoint-in-use
spec:
  clusterNetwork:
    pods: {cidrBlocks: [172.20.0.0/16]}
    services: {cidrBlocks: [172.21.0.0/16]}
  topology:
    classRef: {name: plain}
    version: v1.34.3
    controlPlane: {replicas: 3}
    workers:
      machineDeployments:
      - {name: workers, class: worker, replicas: 2}

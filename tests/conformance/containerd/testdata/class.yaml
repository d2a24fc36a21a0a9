# The least that gives a kubeadm node, and a node that EKS's nodeadm starts.
apiVersion: cluster.x-k8s.io/v1beta2
kind: ClusterClass
metadata:
  name: kubeadm
spec:
  infrastructure:
    templateRef: {apiVersion: example.com/v1, kind: ExampleClusterTemplate, name: any}
  controlPlane:
    templateRef: {apiVersion: controlplane.cluster.x-k8s.io/v1beta2, kind: KubeadmControlPlaneTemplate, name: any}
    machineInfrastructure:
      templateRef: {apiVersion: example.com/v1, kind: ExampleMachineTemplate, name: any}
  workers:
    machineDeployments:
    - class: worker
      bootstrap:
        templateRef: {apiVersion: bootstrap.cluster.x-k8s.io/v1beta2, kind: KubeadmConfigTemplate, name: any}
      infrastructure:
        templateRef: {apiVersion: example.com/v1, kind: ExampleMachineTemplate, name: any}
  patches:
  - name: topopatch
    external:
      discoverVariablesExtension: generic-variables-v1.topopatch
      generatePatchesExtension: generic-patches-v1.topopatch
      validateTopologyExtension: generic-validate-v1.topopatch
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: ClusterClass
metadata:
  name: nodeadm
spec:
  infrastructure:
    templateRef: {apiVersion: example.com/v1, kind: ExampleClusterTemplate, name: any}
  controlPlane:
    templateRef: {apiVersion: controlplane.cluster.x-k8s.io/v1beta2, kind: AWSManagedControlPlaneTemplate, name: any}
  workers:
    machineDeployments:
    - class: worker
      bootstrap:
        templateRef: {apiVersion: bootstrap.cluster.x-k8s.io/v1beta2, kind: NodeadmConfigTemplate, name: any}
      infrastructure:
        templateRef: {apiVersion: example.com/v1, kind: ExampleMachineTemplate, name: any}
  patches:
  - name: topopatch
    external:
      discoverVariablesExtension: eks-variables-v1.topopatch
      generatePatchesExtension: eks-patches-v1.topopatch
      validateTopologyExtension: eks-validate-v1.topopatch
---
{apiVersion: example.com/v1, kind: ExampleClusterTemplate, metadata: {name: any}, spec: {template: {spec: {}}}}
---
{apiVersion: controlplane.cluster.x-k8s.io/v1beta2, kind: KubeadmControlPlaneTemplate, metadata: {name: any}, spec: {template: {spec: {kubeadmConfigSpec: {verbosity: 0}}}}}
---
{apiVersion: controlplane.cluster.x-k8s.io/v1beta2, kind: AWSManagedControlPlaneTemplate, metadata: {name: any}, spec: {template: {spec: {region: us-west-2}}}}
---
{apiVersion: example.com/v1, kind: ExampleMachineTemplate, metadata: {name: any}, spec: {template: {spec: {}}}}
---
{apiVersion: bootstrap.cluster.x-k8s.io/v1beta2, kind: KubeadmConfigTemplate, metadata: {name: any}, spec: {template: {spec: {verbosity: 0}}}}
---
{apiVersion: bootstrap.cluster.x-k8s.io/v1beta2, kind: NodeadmConfigTemplate, metadata: {name: any}, spec: {template: {spec: {}}}}

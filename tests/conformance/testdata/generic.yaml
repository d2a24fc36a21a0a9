# A class whose infrastructure the generic handlers know nothing of, and last its Cluster.
apiVersion: cluster.x-k8s.io/v1beta2
kind: ClusterClass
metadata: {name: generic}
spec:
  infrastructure:
    templateRef: {apiVersion: infrastructure.cluster.x-k8s.io/v1beta2, kind: DockerClusterTemplate, name: generic}
  controlPlane:
    templateRef: {apiVersion: controlplane.cluster.x-k8s.io/v1beta2, kind: KubeadmControlPlaneTemplate, name: generic}
    machineInfrastructure:
      templateRef: &machines {apiVersion: infrastructure.cluster.x-k8s.io/v1beta2, kind: DockerMachineTemplate, name: generic}
  workers:
    machineDeployments:
    - class: worker
      bootstrap:
        templateRef: {apiVersion: bootstrap.cluster.x-k8s.io/v1beta2, kind: KubeadmConfigTemplate, name: generic}
      infrastructure:
        templateRef: *machines
  patches:
  - name: topopatch
    external:
      discoverVariablesExtension: generic-variables-v2.topopatch
      generatePatchesExtension: generic-patches-v2.topopatch
      validateTopologyExtension: generic-validate-v2.topopatch
      settings: {skip: audit-policy}
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: DockerClusterTemplate
metadata: {name: generic}
spec: {template: {spec: {}}}
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: DockerMachineTemplate
metadata: {name: generic}
spec: {template: {spec: {customImage: example.com/node}}}
---
apiVersion: controlplane.cluster.x-k8s.io/v1beta2
kind: KubeadmControlPlaneTemplate
metadata: {name: generic}
spec:
  template:
    spec:
      kubeadmConfigSpec:
        clusterConfiguration:
          apiServer: {certSANs: [class.example.com]}
          etcd:
            external: {endpoints: ["https://192.0.2.5:2379"], caFile: /ca.crt, certFile: /etcd.crt, keyFile: /etcd.key}
---
apiVersion: bootstrap.cluster.x-k8s.io/v1beta2
kind: KubeadmConfigTemplate
metadata: {name: generic}
spec: {template: {spec: {preKubeadmCommands: [echo class]}}}
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: Cluster
metadata: {name: generic}
spec:
  topology:
    classRef: {name: generic}
    version: v1.32.9
    workers:
      machineDeployments: [{name: md-0, class: worker}]
    variables:
    - name: clusterConfig
      value:
        extraAPIServerCertSANs: [api.example.com]
        kubeProxy: {mode: disabled}
        kubernetesImageRepository: registry.example.com/k8s
    - name: workerConfig
      value:
        nodeRegistration: {ignorePreflightErrors: [Swap]}

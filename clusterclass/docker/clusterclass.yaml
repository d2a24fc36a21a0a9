# A cluster of containers, for tests. topopatch defines the variables, clusterConfig and workerConfig.
#
# Changing a template replaces the machines of every Cluster of this class, and most templates must
# then be renamed. To move Clusters one by one, copy the class and change each Cluster's classRef.
apiVersion: cluster.x-k8s.io/v1beta2
kind: ClusterClass
metadata:
  name: topopatch-docker-v2
spec:
  infrastructure:
    templateRef:
      apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
      kind: DockerClusterTemplate
      name: topopatch-docker-v2
  controlPlane:
    templateRef:
      apiVersion: controlplane.cluster.x-k8s.io/v1beta2
      kind: KubeadmControlPlaneTemplate
      name: topopatch-docker-v2
    machineInfrastructure:
      templateRef:
        apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
        kind: DockerMachineTemplate
        name: topopatch-docker-v2
  workers:
    machineDeployments:
    - class: default-worker
      bootstrap:
        templateRef:
          apiVersion: bootstrap.cluster.x-k8s.io/v1beta2
          kind: KubeadmConfigTemplate
          name: topopatch-docker-v2-worker
      infrastructure:
        templateRef:
          apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
          kind: DockerMachineTemplate
          name: topopatch-docker-v2
    machinePools:
    - class: default-pool
      bootstrap:
        templateRef:
          apiVersion: bootstrap.cluster.x-k8s.io/v1beta2
          kind: KubeadmConfigTemplate
          name: topopatch-docker-v2-worker
      infrastructure:
        templateRef:
          apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
          kind: DockerMachinePoolTemplate
          name: topopatch-docker-v2
  patches:
  # Keep this entry last: Cluster API gives validators only the variables of the last patch.
  - name: topopatch
    external:
      discoverVariablesExtension: docker-variables-v2.topopatch
      generatePatchesExtension: docker-patches-v2.topopatch
      validateTopologyExtension: docker-validate-v2.topopatch
      settings:
        pins: "true"
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: DockerClusterTemplate
metadata:
  name: topopatch-docker-v2
spec:
  template:
    spec: {}
---
apiVersion: controlplane.cluster.x-k8s.io/v1beta2
kind: KubeadmControlPlaneTemplate
metadata:
  name: topopatch-docker-v2
spec:
  template:
    spec:
      kubeadmConfigSpec:
        clusterConfiguration:
          apiServer:
            extraArgs:
            # kubeadm's own default, which is lost when a patch sets this flag for another plugin.
            - name: enable-admission-plugins
              value: NodeRestriction
        # Every node sees the host's disk, and must not evict Pods because that is nearly full.
        initConfiguration:
          nodeRegistration:
            kubeletExtraArgs:
            - name: eviction-hard
              value: nodefs.available<0%,nodefs.inodesFree<0%,imagefs.available<0%
        joinConfiguration:
          nodeRegistration:
            kubeletExtraArgs:
            - name: eviction-hard
              value: nodefs.available<0%,nodefs.inodesFree<0%,imagefs.available<0%
---
apiVersion: bootstrap.cluster.x-k8s.io/v1beta2
kind: KubeadmConfigTemplate
metadata:
  name: topopatch-docker-v2-worker
spec:
  template:
    spec:
      joinConfiguration:
        nodeRegistration:
          kubeletExtraArgs:
          - name: eviction-hard
            value: nodefs.available<0%,nodefs.inodesFree<0%,imagefs.available<0%
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: DockerMachineTemplate
metadata:
  name: topopatch-docker-v2
spec:
  template:
    # The image comes from docker.customImage, or else follows the Kubernetes version.
    spec: {}
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: DockerMachinePoolTemplate
metadata:
  name: topopatch-docker-v2
spec:
  template:
    spec: {}

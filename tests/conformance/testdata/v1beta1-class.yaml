# A class in the older style: v1beta1 throughout, with a placeholder in every Nutanix field.
apiVersion: cluster.x-k8s.io/v1beta1
kind: ClusterClass
metadata:
  name: v1beta1
spec:
  infrastructure:
    ref: {apiVersion: infrastructure.cluster.x-k8s.io/v1beta1, kind: NutanixClusterTemplate, name: v1beta1}
  controlPlane:
    ref: {apiVersion: controlplane.cluster.x-k8s.io/v1beta1, kind: KubeadmControlPlaneTemplate, name: v1beta1}
    machineInfrastructure:
      ref: {apiVersion: infrastructure.cluster.x-k8s.io/v1beta1, kind: NutanixMachineTemplate, name: v1beta1}
  workers:
    machineDeployments:
    - class: default-worker
      template:
        bootstrap:
          ref: {apiVersion: bootstrap.cluster.x-k8s.io/v1beta1, kind: KubeadmConfigTemplate, name: v1beta1}
        infrastructure:
          ref: {apiVersion: infrastructure.cluster.x-k8s.io/v1beta1, kind: NutanixMachineTemplate, name: v1beta1}
  patches:
  - name: topopatch
    external:
      discoverVariablesExtension: nutanix-variables-v2.topopatch
      generateExtension: nutanix-patches-v2.topopatch
      validateExtension: nutanix-validate-v2.topopatch
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
kind: NutanixClusterTemplate
metadata:
  name: v1beta1
spec:
  template:
    spec:
      controlPlaneEndpoint: {host: PLACEHOLDER, port: 6443}
      prismCentral:
        address: PLACEHOLDER
        port: 9440
        credentialRef: {kind: Secret, name: PLACEHOLDER}
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
kind: NutanixMachineTemplate
metadata:
  name: v1beta1
spec:
  template:
    spec:
      vcpuSockets: 2
      vcpusPerSocket: 1
      memorySize: 4Gi
      systemDiskSize: 40Gi
      bootType: legacy
      image: {type: name, name: PLACEHOLDER}
      cluster: {type: name, name: PLACEHOLDER}
      subnet:
      - {type: name, name: PLACEHOLDER}
---
apiVersion: controlplane.cluster.x-k8s.io/v1beta1
kind: KubeadmControlPlaneTemplate
metadata:
  name: v1beta1
spec:
  template:
    spec:
      kubeadmConfigSpec:
        clusterConfiguration:
          apiServer:
            certSANs: [class.example.com]
            extraArgs:
              profiling: "false"
        files:
        - path: /etc/kubernetes/manifests/kube-vip.yaml
          content: |
            apiVersion: v1
            kind: Pod
            metadata:
              name: kube-vip
            spec:
              containers:
              - name: kube-vip
                image: ghcr.io/kube-vip/kube-vip:v1.2.3
                env:
                - name: address
                  value: "{{ .Address }}"
                - name: port
                  value: "{{ .Port }}"
              volumes:
              - name: kubeconfig
                hostPath:
                  path: /etc/kubernetes/admin.conf
---
apiVersion: bootstrap.cluster.x-k8s.io/v1beta1
kind: KubeadmConfigTemplate
metadata:
  name: v1beta1
spec:
  template:
    spec:
      joinConfiguration:
        nodeRegistration:
          kubeletExtraArgs:
            cloud-provider: external

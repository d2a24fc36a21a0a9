# What the generated edits start from. The class calls topopatch under another name, so that each
# story has an ExtensionConfig of its own.
apiVersion: runtime.cluster.x-k8s.io/v1beta2
kind: ExtensionConfig
metadata: {name: "${EXTENSION}"}
spec:
  settings: {skip: containerd-metrics}
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: DockerClusterTemplate
metadata: {name: infra}
spec: {template: {spec: {}}}
---
apiVersion: controlplane.cluster.x-k8s.io/v1beta2
kind: KubeadmControlPlaneTemplate
metadata: {name: control}
spec:
  template:
    spec:
      kubeadmConfigSpec:
        # The provider would refuse an edit that left either of these empty.
        initConfiguration: &timeouts {timeouts: {kubernetesAPICallSeconds: 90}}
        joinConfiguration: *timeouts
        preKubeadmCommands: [echo one, echo two]
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: DockerMachineTemplate
metadata: {name: control}
spec: {template: {spec: {customImage: base}}}
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: DockerMachineTemplate
metadata: {name: worker}
spec: {template: {spec: {customImage: base}}}
---
apiVersion: bootstrap.cluster.x-k8s.io/v1beta2
kind: KubeadmConfigTemplate
metadata: {name: worker}
spec:
  template:
    spec:
      preKubeadmCommands: [echo one, echo two]
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: ClusterClass
metadata: {name: random}
spec:
  kubernetesVersions: [v1.31.1, v1.31.2, v1.32.1, v1.32.2, v1.33.1, v1.33.2, v1.34.1, v1.34.2, v1.35.1, v1.35.2]
  infrastructure:
    templateRef: {apiVersion: infrastructure.cluster.x-k8s.io/v1beta2, kind: DockerClusterTemplate, name: infra}
  controlPlane:
    templateRef: {apiVersion: controlplane.cluster.x-k8s.io/v1beta2, kind: KubeadmControlPlaneTemplate, name: control}
    machineInfrastructure:
      templateRef: {apiVersion: infrastructure.cluster.x-k8s.io/v1beta2, kind: DockerMachineTemplate, name: control}
  workers:
    machineDeployments:
    - class: small
      # A pool must get its machines while the control plane is held in an upgrade.
      metadata: &unchecked {annotations: {machineset.cluster.x-k8s.io/skip-preflight-checks: All}}
      bootstrap:
        templateRef: {apiVersion: bootstrap.cluster.x-k8s.io/v1beta2, kind: KubeadmConfigTemplate, name: worker}
      infrastructure:
        templateRef: {apiVersion: infrastructure.cluster.x-k8s.io/v1beta2, kind: DockerMachineTemplate, name: worker}
    - class: large
      metadata: *unchecked
      bootstrap:
        templateRef: {apiVersion: bootstrap.cluster.x-k8s.io/v1beta2, kind: KubeadmConfigTemplate, name: worker}
      infrastructure:
        templateRef: {apiVersion: infrastructure.cluster.x-k8s.io/v1beta2, kind: DockerMachineTemplate, name: worker}
  variables:
  - {name: image, required: false, schema: {openAPIV3Schema: {type: string, default: a}}}
  - {name: motd, required: false, schema: {openAPIV3Schema: {type: string}}}
  - name: site
    required: false
    schema:
      openAPIV3Schema:
        type: object
        default: {}
        properties:
          zone: {type: string, default: a}
          rack: {type: string}
  patches:
  - name: image
    definitions:
    - selector:
        apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
        kind: DockerMachineTemplate
        matchResources: {machineDeploymentClass: {names: [small]}}
      jsonPatches:
      - {op: add, path: /spec/template/spec/customImage, valueFrom: {variable: image}}
  - name: motd
    enabledIf: '{{ if .motd }}true{{ end }}'
    definitions:
    - selector:
        apiVersion: bootstrap.cluster.x-k8s.io/v1beta2
        kind: KubeadmConfigTemplate
        matchResources: {machineDeploymentClass: {names: ["*"]}}
      jsonPatches:
      - {op: add, path: /spec/template/spec/preKubeadmCommands/-, valueFrom: {template: 'echo {{ .motd }}'}}
  - name: builtin
    definitions:
    - selector:
        apiVersion: bootstrap.cluster.x-k8s.io/v1beta2
        kind: KubeadmConfigTemplate
        matchResources: {machineDeploymentClass: {names: [large]}}
      jsonPatches:
      - {op: add, path: /spec/template/spec/preKubeadmCommands/-, valueFrom: {template: 'echo {{ .builtin.machineDeployment.name }}'}}
  - name: zone
    definitions:
    - selector:
        apiVersion: controlplane.cluster.x-k8s.io/v1beta2
        kind: KubeadmControlPlaneTemplate
        matchResources: {controlPlane: true}
      jsonPatches:
      - {op: add, path: /spec/template/spec/kubeadmConfigSpec/preKubeadmCommands/-, valueFrom: {template: 'echo {{ .site.zone }}'}}
  - name: topopatch
    external:
      discoverVariablesExtension: generic-variables-v2.${EXTENSION}
      generatePatchesExtension: generic-patches-v2.${EXTENSION}
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: Cluster
metadata:
  name: demo
  labels: {team: a}
spec:
  topology:
    classRef: {name: random}
    version: v1.31.1
    controlPlane: {replicas: 1}
    workers:
      machineDeployments:
      - {name: a, class: small, replicas: 1}
      - {name: b, class: large, replicas: 1}
    variables:
    # A server-side apply that empties a value leaves null, which Cluster API refuses.
    - {name: clusterConfig, value: {extraAPIServerCertSANs: [api.example.com]}}

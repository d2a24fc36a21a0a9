# Every field that moved after v1beta1, and a control plane of the v1beta1 contract.
apiVersion: cluster.x-k8s.io/v1beta1
kind: ClusterClass
metadata: {name: old}
spec:
  infrastructure:
    ref: {apiVersion: toy.example.com/v1beta2, kind: ToyClusterTemplate, name: site}
  infrastructureNamingStrategy: {template: "{{ .cluster.name }}-site"}
  controlPlane:
    ref: {apiVersion: toy.example.com/v1beta1, kind: OldControlPlaneTemplate, name: plane}
    machineInfrastructure:
      ref: {apiVersion: toy.example.com/v1beta2, kind: ToyMachineTemplate, name: machine}
    namingStrategy: {template: "{{ .cluster.name }}-plane"}
    metadata: {}
    nodeDrainTimeout: 1h1.9s
    nodeVolumeDetachTimeout: 300s
    readinessGates: [{conditionType: FromClass}]
    taints: [{key: example.com/class, effect: NoSchedule, propagation: Always}]
    machineHealthCheck:
      maxUnhealthy: 33%
      nodeStartupTimeout: 15m
      unhealthyConditions: [{type: Ready, status: "False", timeout: 5m}]
      unhealthyMachineConditions: [{type: NodeReady, status: Unknown, timeout: 0s}]
      remediationTemplate: {apiVersion: toy.example.com/v1beta2, kind: ToyRemedyTemplate, name: reboot}
  workers:
    machineDeployments:
    - class: general
      template:
        metadata: {labels: {from: class}}
        bootstrap:
          ref: {apiVersion: toy.example.com/v1beta2, kind: ToyConfigTemplate, name: config}
        infrastructure:
          ref: {apiVersion: toy.example.com/v1beta2, kind: ToyMachineTemplate, name: machine}
      namingStrategy: {template: "{{ .cluster.name }}-w-{{ .random }}"}
      nodeDeletionTimeout: 45s
      strategy:
        rollingUpdate: {deletePolicy: Oldest, maxSurge: 2}
        remediation: {maxInFlight: 1}
      machineHealthCheck: {unhealthyRange: "[0-3]"}
    machinePools:
    - class: elastic
      template:
        bootstrap:
          ref: {apiVersion: toy.example.com/v1beta2, kind: ToyConfigTemplate, name: config}
        infrastructure:
          ref: {apiVersion: toy.example.com/v1beta2, kind: ToyPoolTemplate, name: pool}
      failureDomains: []
      nodeDrainTimeout: 500ms
  variables:
  - name: region
    required: true
    metadata: {annotations: {hint: where}}
    schema:
      openAPIV3Schema: {type: string, default: eu-1}
  patches:
  - name: region
    definitions:
    - selector:
        apiVersion: toy.example.com/v1beta1
        kind: OldControlPlaneTemplate
        matchResources: {controlPlane: true, infrastructureCluster: false}
      jsonPatches:
      - {op: add, path: /spec/template/spec/region, valueFrom: {variable: region}}
---
apiVersion: toy.example.com/v1beta2
kind: ToyClusterTemplate
metadata: {name: site}
spec: {template: {spec: {zone: a}}}
---
apiVersion: toy.example.com/v1beta1
kind: OldControlPlaneTemplate
metadata: {name: plane}
spec: {template: {spec: {}}}
---
apiVersion: toy.example.com/v1beta2
kind: ToyMachineTemplate
metadata: {name: machine}
spec: {template: {spec: {size: small}}}
---
apiVersion: toy.example.com/v1beta2
kind: ToyConfigTemplate
metadata: {name: config}
spec: {template: {}}
---
apiVersion: toy.example.com/v1beta2
kind: ToyPoolTemplate
metadata: {name: pool}
spec: {template: {spec: {size: large}}}
---
apiVersion: cluster.x-k8s.io/v1beta1
kind: Cluster
metadata: {name: full}
spec:
  paused: false
  controlPlaneEndpoint: {host: "", port: 0}
  clusterNetwork:
    pods: {cidrBlocks: [10.0.0.0/16]}
  topology:
    class: old
    version: v1.34.1
    variables: [{name: region, value: us-2, definitionFrom: ""}]
    controlPlane:
      metadata: {}
      replicas: 1
      nodeDeletionTimeout: 90s
      machineHealthCheck: {enable: true}
    workers:
      machineDeployments:
      - {name: inherits, class: general, replicas: 0, readinessGates: []}
      - name: overrides
        class: general
        replicas: 0
        nodeDrainTimeout: 2m
        strategy: {type: OnDelete, remediation: {maxInFlight: 10%}}
        machineHealthCheck:
          unhealthyConditions: [{type: DiskPressure, status: "True", timeout: 90s}]
      machinePools:
      - {name: elastic, class: elastic, nodeVolumeDetachTimeout: 1m}

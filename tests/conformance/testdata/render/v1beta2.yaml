# A class that uses every rule of the topology controller, for the toy provider.
apiVersion: cluster.x-k8s.io/v1beta2
kind: ClusterClass
metadata: {name: current}
spec:
  kubernetesVersions: [v1.33.2, v1.34.1, v1.34.3]
  availabilityGates: [{conditionType: example.com/Ready, polarity: Positive}]
  infrastructure:
    templateRef: {apiVersion: toy.example.com/v1beta2, kind: ToyClusterTemplate, name: site}
    naming: {template: "infra-{{ .cluster.name }}"}
  controlPlane:
    templateRef: {apiVersion: toy.example.com/v1beta2, kind: ToyControlPlaneTemplate, name: plane}
    machineInfrastructure:
      templateRef: {apiVersion: toy.example.com/v1beta2, kind: ToyMachineTemplate, name: machine}
    naming: {template: "{{ .cluster.name }}-cp-{{ .random }}"}
    metadata:
      labels: {from: class, class-only: "yes"}
      annotations: {from: class}
    deletion: {nodeDrainTimeoutSeconds: 90, nodeVolumeDetachTimeoutSeconds: 30}
    readinessGates: [{conditionType: FromClass}]
    taints: [{key: example.com/class, effect: NoSchedule, propagation: Always}]
    healthCheck:
      checks:
        unhealthyNodeConditions: [{type: Ready, status: Unknown, timeoutSeconds: 300}]
        unhealthyMachineConditions: [{type: NodeReady, status: "False", timeoutSeconds: 0}]
      remediation:
        triggerIf: {unhealthyInRange: "[1-2]"}
        templateRef: {apiVersion: toy.example.com/v1beta2, kind: ToyRemedyTemplate, name: reboot}
  workers:
    machineDeployments:
    - class: general-linux
      bootstrap:
        templateRef: {apiVersion: toy.example.com/v1beta2, kind: ToyConfigTemplate, name: config}
      infrastructure:
        templateRef: {apiVersion: toy.example.com/v1beta2, kind: ToyMachineTemplate, name: machine}
      metadata:
        labels: {from: class}
        annotations: {from: class, class-only: "yes"}
      failureDomain: class-zone
      minReadySeconds: 5
      readinessGates: [{conditionType: FromClass, polarity: Negative}]
      deletion: {order: Oldest, nodeDrainTimeoutSeconds: 60, nodeDeletionTimeoutSeconds: 20}
      rollout:
        strategy: {type: RollingUpdate, rollingUpdate: {maxSurge: 25%, maxUnavailable: 1}}
      healthCheck:
        checks: {nodeStartupTimeoutSeconds: 120}
        remediation: {maxInFlight: 2, triggerIf: {unhealthyLessThanOrEqualTo: 40%}}
    - class: gpu-linux
      bootstrap:
        templateRef: {apiVersion: toy.example.com/v1beta2, kind: ToyConfigTemplate, name: config}
      infrastructure:
        templateRef: {apiVersion: toy.example.com/v1beta2, kind: ToyMachineTemplate, name: machine}
      naming: {template: "{{ .machineDeployment.topologyName }}-of-{{ .cluster.name }}-{{ .random }}"}
    machinePools:
    - class: elastic
      bootstrap:
        templateRef: {apiVersion: toy.example.com/v1beta2, kind: ToyConfigTemplate, name: config}
      infrastructure:
        templateRef: {apiVersion: toy.example.com/v1beta2, kind: ToyPoolTemplate, name: pool}
      naming: {template: "{{ .cluster.name }}-{{ .machinePool.topologyName }}"}
      failureDomains: [a, b]
      deletion: {nodeDrainTimeoutSeconds: 15}
  variables:
  - name: region
    required: true
    schema:
      openAPIV3Schema: {type: string, pattern: '^[\w-.]+$', example: eu-1}
  - name: machine
    required: false
    deprecatedV1Beta1Metadata: {labels: {group: machines}}
    schema:
      openAPIV3Schema:
        type: object
        default: {}
        properties:
          cores: {type: integer, default: 2, minimum: 1}
          bytes: {type: integer, default: 10000000}
          size: {type: string, enum: [small, large]}
          disks:
            type: array
            items:
              type: object
              required: [name]
              properties:
                name: {type: string}
                fast: {type: boolean, default: false}
          tags: {type: object, additionalProperties: {type: string}}
          port: {x-kubernetes-int-or-string: true, anyOf: [{type: integer}, {type: string}]}
  - name: proxy
    required: false
    schema:
      openAPIV3Schema: {type: string, format: uri, x-metadata: {annotations: {hint: url}}}
  patches:
  - name: site
    description: Every source of a value.
    definitions:
    - selector:
        apiVersion: toy.example.com/v1beta2
        kind: ToyClusterTemplate
        matchResources: {infrastructureCluster: true}
      jsonPatches:
      - {op: replace, path: /spec/template/spec/region, valueFrom: {variable: region}}
      - {op: add, path: /spec/template/spec/cluster, valueFrom: {variable: builtin.cluster.topology}}
      - {op: add, path: /spec/template/spec/uid, valueFrom: {variable: builtin.cluster.uid}}
      - {op: add, path: /spec/template/spec/labels, valueFrom: {variable: builtin.cluster.metadata.labels}}
      - {op: add, path: /spec/template/spec/a~1b, value: {literal: [1, true]}}
      - {op: remove, path: /spec/template/spec/obsolete}
      - op: add
        path: /spec/template/spec/text
        valueFrom:
          template: |
            switch: on
            minor: 1.30
            bytes: "{{ .machine.bytes }}"
            missing: "{{ .proxy }}"
            network: {{ .builtin.cluster.network | default dict | toJson }}
      - {op: add, path: /spec/template/metadata/labels/patched, value: "yes"}
      - {op: remove, path: /spec/template/metadata/labels/cluster.x-k8s.io~1cluster-name}
      - {op: add, path: /spec/outside, value: dropped}
  - name: plane
    definitions:
    - selector:
        apiVersion: toy.example.com/v1beta2
        kind: ToyControlPlaneTemplate
        matchResources: {controlPlane: true}
      jsonPatches:
      - {op: add, path: /spec/template/spec/builtin, valueFrom: {variable: builtin.controlPlane}}
      # The controller restores the first two. The third stands unless the topology sets it.
      - {op: add, path: /spec/template/spec/version, value: v1.0.0}
      - {op: add, path: /spec/template/spec/machineTemplate, value: {extra: kept, metadata: {labels: {lost: "yes"}}}}
      - {op: add, path: /spec/template/spec/replicas, value: 7}
  - name: machines
    definitions:
    - selector:
        apiVersion: toy.example.com/v1beta2
        kind: ToyMachineTemplate
        matchResources: {controlPlane: true, machineDeploymentClass: {names: ["*-linux"]}}
      jsonPatches:
      - {op: add, path: /spec/template/spec/machine, valueFrom: {variable: machine}}
      - {op: add, path: /spec/template/spec/steps/0, value: first}
      - {op: add, path: /spec/template/spec/steps/-, value: last}
    - selector:
        apiVersion: toy.example.com/v1beta2
        kind: ToyMachineTemplate
        matchResources: {machineDeploymentClass: {names: [gpu-*]}}
      jsonPatches:
      - {op: add, path: /spec/template/spec/disk, valueFrom: {variable: "machine.disks[1].name"}}
      - {op: add, path: /spec/template/metadata, value: {labels: {gpu: "yes"}, other: dropped}}
    - selector:
        apiVersion: toy.example.com/v1beta2
        kind: ToyPoolTemplate
        matchResources: {machinePoolClass: {names: ["*"]}}
      jsonPatches:
      - {op: add, path: /spec/template/spec/pool, valueFrom: {variable: builtin.machinePool}}
  - name: identity
    definitions:
    - selector:
        apiVersion: toy.example.com/v1beta2
        kind: ToyConfigTemplate
        matchResources: {machineDeploymentClass: {names: [general-linux, gpu-linux]}}
      jsonPatches:
      - op: add
        path: /spec/template/spec/pool
        valueFrom: {template: '{{ omit .builtin.machineDeployment "bootstrap" | toJson }}'}
  - name: proxy
    enabledIf: "{{ if .proxy }}yes{{ end }}"
    definitions:
    - selector:
        apiVersion: toy.example.com/v1beta2
        kind: ToyConfigTemplate
        matchResources: {machineDeploymentClass: {names: ["*"]}, machinePoolClass: {names: [elastic]}}
      jsonPatches:
      - {op: add, path: /spec/template/spec/proxy, valueFrom: {variable: proxy}}
---
apiVersion: toy.example.com/v1beta2
kind: ToyClusterTemplate
metadata: {name: site, labels: {stays: behind}}
spec:
  template:
    metadata: {annotations: {from: template}}
    spec: {region: "", obsolete: true, controlPlaneEndpoint: {host: "", port: 0}}
---
apiVersion: toy.example.com/v1beta2
kind: ToyControlPlaneTemplate
metadata: {name: plane}
spec:
  template:
    metadata: {labels: {from: template, template-only: "yes"}}
    spec:
      controlPlaneEndpoint: {host: "", port: 6443}
      machineTemplate:
        metadata: {labels: {machine-only: "yes", from: template}}
        spec: {deletion: {nodeDeletionTimeoutSeconds: 11}}
---
apiVersion: toy.example.com/v1beta2
kind: ToyMachineTemplate
metadata: {name: machine, labels: {copied: "yes"}, annotations: {copied: "yes"}}
spec:
  beside: kept
  template:
    spec: {steps: [middle]}
---
apiVersion: toy.example.com/v1beta2
kind: ToyConfigTemplate
metadata: {name: config}
spec:
  template:
    metadata: {labels: {inner: "yes"}}
    spec: {format: plain}
---
apiVersion: toy.example.com/v1beta2
kind: ToyPoolTemplate
metadata: {name: pool}
spec:
  template:
    spec: {}
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: Cluster
metadata:
  name: full
  labels: {team: blue}
  annotations: {topology.cluster.x-k8s.io/upgrade-concurrency: "2"}
spec:
  availabilityGates: [{conditionType: Mine}]
  clusterNetwork:
    apiServerPort: 6443
    serviceDomain: cluster.local
    pods: {cidrBlocks: [10.0.0.0/16, "fd00::/48"]}
    services: {cidrBlocks: [10.1.0.0/16]}
  topology:
    classRef: {name: current}
    version: 1.34.1
    variables:
    - {name: region, value: eu-1}
    - {name: machine, value: {cores: 4, size: large, tags: {a.b: c}, port: http}}
    controlPlane:
      replicas: 3
      metadata: {labels: {from: topology}}
      deletion: {nodeDrainTimeoutSeconds: 0}
      rollout: {after: "2099-01-01T00:00:00Z"}
      readinessGates: [{conditionType: FromTopology}]
      healthCheck: {enabled: true, checks: {nodeStartupTimeoutSeconds: 0}}
      variables:
        overrides: [{name: machine, value: {size: small}}]
    workers:
      machineDeployments:
      - name: inherits
        class: general-linux
        metadata:
          annotations:
            cluster.x-k8s.io/cluster-api-autoscaler-node-group-min-size: "0"
            cluster.x-k8s.io/cluster-api-autoscaler-node-group-max-size: "5"
            topology.cluster.x-k8s.io/defer-upgrade: ""
      - name: overrides
        class: general-linux
        replicas: 0
        metadata: {labels: {from: topology}, annotations: {from: topology}}
        failureDomain: own-zone
        minReadySeconds: 0
        deletion: {order: Newest, nodeVolumeDetachTimeoutSeconds: 7}
        rollout: {after: "2099-01-01T00:00:00Z"}
        taints: [{key: example.com/own, value: x, effect: NoExecute, propagation: OnInitialization}]
        healthCheck:
          remediation: {triggerIf: {unhealthyLessThanOrEqualTo: 1}}
        variables:
          overrides: [{name: proxy, value: "http://proxy.example.com:3128"}]
      - name: unchecked
        class: general-linux
        replicas: 0
        rollout: {strategy: {type: OnDelete}}
        healthCheck: {enabled: false}
      - name: a-pool-whose-name-is-so-long-that-every-name-has-to-be-cut
        class: gpu-linux
        healthCheck: {remediation: {maxInFlight: 50%}}
        variables:
          overrides: [{name: machine, value: {disks: [{name: root}, {name: scratch, fast: true}]}}]
      machinePools:
      - {name: inherits, class: elastic}
      - name: own
        class: elastic
        replicas: 2
        failureDomains: [c]
        minReadySeconds: 3
        metadata: {labels: {from: topology}}
        deletion: {nodeDeletionTimeoutSeconds: 0}
        variables:
          overrides: [{name: proxy, value: /socket}]
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: Cluster
metadata: {name: least}
spec:
  topology:
    classRef: {name: current}
    version: v1.34.3
    variables: [{name: region, value: us-2}]

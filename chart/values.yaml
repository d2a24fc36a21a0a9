image:
  # Required. No image is published: build the Dockerfile and push it to a registry of your own.
  repository: ""
  # The default is the chart's appVersion.
  tag: ""
  # As sha256:..., which wins over the tag.
  digest: ""
  pullPolicy: IfNotPresent
  # The names of Secrets in the release's namespace.
  pullSecrets: []

# Every replica answers hooks. The one that holds the Lease also runs the reconcile loop.
replicas: 2

# The namespaces that the ExtensionConfig and the webhooks apply to; by default, all. It must match
# those of both Clusters and ClusterClasses.
namespaceSelector: {}

extensionConfig:
  # Without it, Cluster API does not know of topopatch.
  enabled: true
  # For every class, under the settings of its own patch, as in {skip: audit-policy}.
  # A change here can replace the machines of every Cluster.
  settings: {}

webhook:
  enabled: true
  # Ignore admits edits unchecked while topopatch is down, even one that changes an endpoint.
  failurePolicy: Fail
  timeoutSeconds: 10
  # While topopatch is down, the API server cannot ask it whose class a new Cluster has. The policy
  # then holds for classes whose name matches this regular expression, and other new Clusters pass.
  classNames: ^topopatch-
  # These narrow the Clusters that are checked, for instance to leave out CAREN's.
  objectSelector: {}
  extraMatchConditions: []
  # The templates of other providers that your classes use, which topopatch has to read, as in
  # [{apiGroup: infrastructure.cluster.x-k8s.io, resources: [vspheremachinetemplates]}].
  extraTemplates: []

# By default cert-manager makes a CA for topopatch alone, and a serving certificate from it.
tls:
  # A cert-manager issuer of your own, as in {kind: ClusterIssuer, name: internal}. It has to put
  # ca.crt into the Secret.
  issuerRef: {}
  # Or, with no cert-manager, a Secret of your own that has tls.crt, tls.key and ca.crt. The
  # certificate is for topopatch.<namespace>.svc.
  existingSecret: ""
  # With existingSecret, the PEM of its ca.crt, for the webhook.
  caBundle: ""
  # A Secret whose ca.crt must have signed each caller's certificate.
  clientCASecret: ""

# The preflight webhook checks each new or changed Cluster against Prism Central and its registries.
# It is on if you list a host here, and it calls no host that you do not list.
preflight:
  # Each is HOST:PORT, as in prism.example.com:9440.
  hosts: []
  # These hosts may also get a login over plain HTTP, or without a verified certificate.
  insecureHosts: []

rollouts:
  # How many Clusters may be rolling after a release, before no more are released in their windows.
  atOnce: 1

managedEtcd:
  # Grants what clusterConfig.etcd.managed needs.
  enabled: false

# The cluster autoscaler of each Cluster that has addons.clusterAutoscaler runs in the management cluster.
autoscaler:
  # The Cluster that describes the management cluster itself, as NAMESPACE/NAME. Without it, none runs.
  managementCluster: ""
  # These replace the chart's public repository and its version, and are merged into its values.
  repository: ""
  version: ""
  values: {}

# The classes in clusterclass/. Their providers must be installed. Uninstalling leaves them there.
clusterClasses:
  # Any of aws, docker, eks and nutanix.
  providers: []
  namespaces: [default]
  # Lets an upgrade change a class that is installed already, which can replace the machines of
  # every Cluster that uses it. Run `topopatch diff --from-cluster` first. The webhook judges the
  # edit, so set this in an upgrade of its own, once this version of topopatch is running.
  update: false

log:
  format: json
  level: info

# How long a stopping Pod goes on answering, so that it can be taken out of the Service first.
shutdownDelaySeconds: 5

resources:
  requests: {cpu: 50m, memory: 64Mi}
  limits: {memory: 1Gi}

# A cluster that manages itself needs topopatch before its nodes have been initialized.
tolerations:
- {key: node-role.kubernetes.io/control-plane, operator: Exists, effect: NoSchedule}
- {key: node.cluster.x-k8s.io/uninitialized, operator: Exists, effect: NoSchedule}
- {key: node.cloudprovider.kubernetes.io/uninitialized, operator: Exists, effect: NoSchedule}
nodeSelector:
  kubernetes.io/os: linux
affinity: {}
# The default prefers different nodes and different zones.
topologySpreadConstraints: []
priorityClassName: ""
podAnnotations: {}
podLabels: {}
# On OpenShift, set runAsUser and runAsGroup to null.
podSecurityContext:
  runAsNonRoot: true
  runAsUser: 65532
  runAsGroup: 65532
  seccompProfile: {type: RuntimeDefault}
extraArgs: []
extraEnv: []

podDisruptionBudget:
  enabled: true

# A second Deployment, topopatch-render, that serves Render, Validate and Diff over gRPC. They run
# their callers' templates, so it has no token, a key of its own, and no part in any reconcile.
render:
  enabled: false
  replicas: 1
  resources:
    requests: {cpu: 100m, memory: 128Mi}
    limits: {cpu: "2", memory: 2Gi}
  tolerations: []
  # As under tls. The certificate is for topopatch-render.<namespace>.svc.
  existingSecret: ""
  clientCASecret: ""

serviceMonitor:
  # Needs the Prometheus Operator.
  enabled: false
  interval: 30s
  labels: {}

# Each list holds the peers of a NetworkPolicy, and an empty one means anyone.
networkPolicy:
  enabled: false
  # Cluster API's manager and, for the webhook, the API servers, which usually need an ipBlock.
  hooksFrom: []
  metricsFrom: []
  renderFrom: []
  # topopatch calls the API servers of the management cluster and of workload clusters, and the
  # hosts in `preflight`. topopatch-render calls nothing at all.
  apiServer:
    to: []
    ports: [443, 6443]
  # The addresses of preflight.hosts and preflight.insecureHosts. Their ports are opened for you.
  preflightTo: []

image:
  # Required. No image is published: build the Dockerfile and push it to a registry of your own.
  repository: ""
  # The default is the chart's appVersion.
  tag: ""
  # A digest of the form sha256:..., which takes precedence over the tag.
  digest: ""
  pullPolicy: IfNotPresent
  # The names of Secrets in the release's namespace.
  pullSecrets: []

# Every replica answers hooks. The replica that holds the Lease also runs the controller.
replicas: 2

# Selects the namespaces that the ExtensionConfig and the webhooks apply to. The default is all of
# them. It must match the namespaces of both the Clusters and their ClusterClasses.
namespaceSelector: {}

extensionConfig:
  # The ExtensionConfig registers topopatch with Cluster API, which cannot call it otherwise.
  enabled: true
  # Settings for every class, such as {skip: audit-policy}. A class's own patch can override them.
  # A change here can replace the machines of every Cluster.
  settings: {}

webhook:
  enabled: true
  # With Ignore, edits are admitted unchecked while topopatch is down, even a changed endpoint.
  failurePolicy: Fail
  timeoutSeconds: 10
  # While topopatch is down, the API server cannot tell whether a new Cluster uses topopatch. The
  # failure policy then applies if the name of the Cluster's class matches this regular expression.
  # Other new Clusters are admitted.
  classNames: ^topopatch-
  # These narrow the Clusters that are checked, for instance to leave out CAREN's.
  objectSelector: {}
  extraMatchConditions: []
  # The templates of other providers that your classes use, which topopatch has to read, as in
  # [{apiGroup: infrastructure.cluster.x-k8s.io, resources: [vspheremachinetemplates]}].
  extraTemplates: []

# By default, cert-manager creates a CA for topopatch alone, and issues a serving certificate.
tls:
  # A cert-manager issuer of your own, as in {kind: ClusterIssuer, name: internal}. It has to put
  # ca.crt into the Secret.
  issuerRef: {}
  # To run without cert-manager, name your own Secret with tls.crt, tls.key and ca.crt. The
  # certificate must be for topopatch.<namespace>.svc.
  existingSecret: ""
  # If you set existingSecret, put its ca.crt here in PEM. The webhook configuration needs it.
  caBundle: ""
  # To require client certificates, name a Secret whose ca.crt is the CA that signs them.
  clientCASecret: ""

# The preflight webhook checks each new or changed Cluster against Prism Central and its registries.
# It is on if you list a host here, and it calls no host that you do not list.
preflight:
  # Each is HOST:PORT, as in prism.example.com:9440.
  hosts: []
  # These hosts may also get a login over plain HTTP, or without a verified certificate.
  insecureHosts: []

rollouts:
  # topopatch releases no more pins in maintenance windows while this many Clusters are still
  # rolling out after a release.
  atOnce: 1

managedEtcd:
  # Grants the permissions that clusterConfig.etcd.managed needs.
  enabled: false

# For each Cluster with addons.clusterAutoscaler, an autoscaler runs in the management cluster.
autoscaler:
  # The Cluster that describes the management cluster itself, as NAMESPACE/NAME. If this is empty,
  # no autoscaler is installed.
  managementCluster: ""
  # These replace the autoscaler chart's repository and version, and are merged into its values.
  repository: ""
  version: ""
  values: {}

# Installs the classes in clusterclass/. Their providers must already be installed. Uninstalling
# this chart leaves the classes in place.
clusterClasses:
  # Any of aws, docker, eks and nutanix.
  providers: []
  namespaces: [default]
  # Lets an upgrade change a class that is installed already, which can replace the machines of
  # every Cluster that uses it. Run `topopatch diff --from-cluster` first. The webhook checks the
  # edit, so set this in a separate upgrade, once this version of topopatch is running.
  update: false

log:
  format: json
  level: info

# How long a stopping Pod keeps answering, so that it can be taken out of the Service first.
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

# A second Deployment, topopatch-render, that serves Render, Validate and Diff over gRPC. These
# calls run templates that the caller sends, so the Deployment has no service account token, uses
# its own TLS key, and takes no part in any reconcile.
render:
  enabled: false
  replicas: 1
  resources:
    requests: {cpu: 100m, memory: 128Mi}
    limits: {cpu: "2", memory: 2Gi}
  tolerations: []
  # These two work as under tls. The certificate must be for topopatch-render.<namespace>.svc.
  existingSecret: ""
  clientCASecret: ""

serviceMonitor:
  # Needs the Prometheus Operator.
  enabled: false
  interval: 30s
  labels: {}

# Each list holds the peers of a NetworkPolicy. An empty list allows any peer.
networkPolicy:
  enabled: false
  # Allow Cluster API's manager and, for the webhook, the API servers, which often need an ipBlock.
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

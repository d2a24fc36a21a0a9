# The first rule that matches a request decides its level.
apiVersion: audit.k8s.io/v1
kind: Policy
omitStages: [RequestReceived]
rules:
# Noise, whoever makes it.
- level: None
  resources: [{group: "", resources: [events]}]
- level: None
  nonResourceURLs: ["/healthz*", "/swagger*", /version]

# What the cluster's own components ask all day.
- level: None
  users: ["system:kube-proxy"]
  verbs: [watch]
  resources: [{group: "", resources: [endpoints, services, services/status]}]
- level: None
  users: [kubelet]
  verbs: [get]
  resources: &nodes [{group: "", resources: [nodes, nodes/status]}]
- level: None
  userGroups: ["system:nodes"]
  verbs: [get]
  resources: *nodes
- level: None
  users: ["system:apiserver"]
  verbs: [get]
  resources: [{group: "", resources: [namespaces, namespaces/finalize, namespaces/status]}]
- level: None
  users: ["system:cloud-controller-manager", "system:kube-controller-manager"]
  verbs: [get, list]
  resources: [{group: metrics.k8s.io}]
- level: None
  namespaces: [kube-system]
  users:
  - system:cloud-controller-manager
  - system:kube-controller-manager
  - system:kube-scheduler
  - system:serviceaccount:kube-system:endpoint-controller
  verbs: [get, update]
  resources: [{group: "", resources: [endpoints]}]
- level: None
  namespaces: [kube-system]
  users: [cluster-autoscaler]
  verbs: [get, update]
  resources: [{group: "", resources: [configmaps, endpoints]}]
- level: None
  namespaces: [kube-system]
  users: ["system:unsecured"]
  verbs: [get]
  resources: [{group: "", resources: [configmaps]}]

# Frequent writes whose responses are bulky.
- level: Request
  users:
  - kubelet
  - system:node-problem-detector
  - system:serviceaccount:kube-system:node-problem-detector
  verbs: [patch, update]
  resources: &statuses [{group: "", resources: [nodes/status, pods/status]}]
- level: Request
  userGroups: ["system:nodes"]
  verbs: [patch, update]
  resources: *statuses
- level: Request
  users: ["system:serviceaccount:kube-system:namespace-controller"]
  verbs: [deletecollection]

# Bodies that can hold credentials.
- level: Metadata
  resources:
  - {group: "", resources: [configmaps, secrets, serviceaccounts/token]}
  - {group: authentication.k8s.io, resources: [tokenreviews]}

# Kubernetes' own groups: what was asked for, and for a change also its result.
- level: Request
  verbs: [get, list, watch]
  resources: &built-in
  - group: ""
  - group: admissionregistration.k8s.io
  - group: apiextensions.k8s.io
  - group: apiregistration.k8s.io
  - group: apps
  - group: authentication.k8s.io
  - group: authorization.k8s.io
  - group: autoscaling
  - group: batch
  - group: certificates.k8s.io
  - group: extensions
  - group: metrics.k8s.io
  - group: networking.k8s.io
  - group: node.k8s.io
  - group: policy
  - group: rbac.authorization.k8s.io
  - group: scheduling.k8s.io
  - group: storage.k8s.io
- level: RequestResponse
  resources: *built-in

# Nothing is known of what other bodies hold.
- level: Metadata

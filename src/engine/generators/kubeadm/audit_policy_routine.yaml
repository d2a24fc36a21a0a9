- level: None
  nonResourceURLs: ["/livez*", "/readyz*"]
- level: None
  userGroups: ["system:nodes", "system:serviceaccounts"]
  verbs: [get, update]
  resources: &leases [{group: coordination.k8s.io, resources: [leases]}]
# kube-vip holds its Lease with the administrator's kubeconfig.
- level: None
  namespaces: [kube-system]
  verbs: [get, update]
  resources: *leases

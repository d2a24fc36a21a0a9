# The permissions that docs/management-cluster.md lists, and no others.
apiVersion: v1
kind: ServiceAccount
metadata: {name: topopatch, namespace: default}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: topopatch}
rules:
- {apiGroups: [cluster.x-k8s.io], resources: [clusters], verbs: [get, list, watch, patch]}
- {apiGroups: [cluster.x-k8s.io], resources: [clusterclasses], verbs: [get, list, watch]}
- {apiGroups: [""], resources: [secrets, configmaps], verbs: [get, list, watch, create, patch, delete]}
- {apiGroups: [addons.cluster.x-k8s.io], resources: [clusterresourcesets], verbs: [get, list, watch, create, patch, delete]}
- {apiGroups: [addons.cluster.x-k8s.io], resources: [helmchartproxies], verbs: [list, watch]}
- {apiGroups: [infrastructure.cluster.x-k8s.io], resources: [nutanixclusters], verbs: [get, list, watch]}
- {apiGroups: [events.k8s.io], resources: [events], verbs: [create]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: topopatch}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: topopatch}
subjects: [{kind: ServiceAccount, name: topopatch, namespace: default}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: topopatch, namespace: default}
rules:
- {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [get, create, patch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: topopatch, namespace: default}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: topopatch}
subjects: [{kind: ServiceAccount, name: topopatch, namespace: default}]

{{- range $name, $_ := include "topopatch.servers" . | fromYaml }}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "topopatch.metadata" (list $ $name) | nindent 2 }}
automountServiceAccountToken: false
{{- end }}
{{- /* `clusterctl delete` removes a cluster-wide role only if its name starts with the namespace's. */}}
{{- $clusterRole := printf "%s-topopatch" .Release.Namespace }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $clusterRole }}
  labels:
    {{- include "topopatch.labels" . | nindent 4 }}
rules:
# For the controller. In a Cluster it patches its own label, annotations and conditions, and the
# pause that waits for etcd.
- apiGroups: [cluster.x-k8s.io]
  resources: [clusters]
  verbs: [get, list, watch, patch]
- apiGroups: [cluster.x-k8s.io]
  resources: [clusters/status]
  verbs: [patch]
- apiGroups: [cluster.x-k8s.io]
  resources: [clusterclasses]
  verbs: [get, list, watch]
- apiGroups: [""]
  resources: [secrets, configmaps]
  verbs: [get, list, watch, create, patch, delete]
- apiGroups: [addons.cluster.x-k8s.io]
  resources: [clusterresourcesets]
  verbs: [get, list, watch, create, patch, delete]
- apiGroups: [addons.cluster.x-k8s.io]
  resources: [helmchartproxies]
  verbs: [get, list, watch, create, patch, delete]
# To move a release to another repository, the controller deletes its HelmReleaseProxy.
- apiGroups: [addons.cluster.x-k8s.io]
  resources: [helmreleaseproxies]
  verbs: [get, list, watch, patch, delete]
# Add-ons are withheld in the namespaces for which CAREN is still registered.
- apiGroups: [runtime.cluster.x-k8s.io]
  resources: [extensionconfigs]
  verbs: [list, watch]
- apiGroups: [""]
  resources: [namespaces]
  verbs: [get, list, watch]
- apiGroups: [infrastructure.cluster.x-k8s.io]
  resources: [nutanixclusters]
  verbs: [get, list, watch]
# Some add-ons follow the control plane's taints, version or name.
- apiGroups: [controlplane.cluster.x-k8s.io]
  resources: [awsmanagedcontrolplanes, kubeadmcontrolplanes]
  verbs: [get, list, watch]
- apiGroups: [events.k8s.io]
  resources: [events]
  verbs: [create]
# The webhook reads the settings, and a replica that stops asks to be discovered again.
- apiGroups: [runtime.cluster.x-k8s.io]
  resources: [extensionconfigs]
  resourceNames: [topopatch]
  verbs: [get]
- apiGroups: [runtime.cluster.x-k8s.io]
  resources: [extensionconfigs/status]
  resourceNames: [topopatch]
  verbs: [patch]
# The webhook and the controller render a class's templates. A wildcard would include every machine's
# join token.
{{- range include "topopatch.templates" . | fromYamlArray }}
- apiGroups: [{{ quote .apiGroup }}]
  resources: {{ toJson .resources }}
  verbs: [get]
{{- end }}
# Pins are compared with the live control plane and pools.
- apiGroups: [cluster.x-k8s.io]
  resources: [machinedeployments, machinesets]
  verbs: [list]
{{- if .Values.webhook.enabled }}
# Only someone who may update the control plane may add a pin.
- apiGroups: [authorization.k8s.io]
  resources: [subjectaccessreviews]
  verbs: [create]
{{- end }}
{{- if or .Values.preflight.hosts .Values.preflight.insecureHosts }}
# The preflight webhook follows a Cluster's failure domains.
- apiGroups: [infrastructure.cluster.x-k8s.io]
  resources: [nutanixfailuredomains, nutanixmetros, nutanixmetrosites]
  verbs: [get]
{{- end }}
{{- if .Values.managedEtcd.enabled }}
# Managed etcd.
- apiGroups: [etcdcluster.cluster.x-k8s.io]
  resources: [etcdadmclusters]
  verbs: [get, list, watch, create, patch, delete]
- apiGroups: [infrastructure.cluster.x-k8s.io]
  resources: [nutanixmachinetemplates]
  verbs: [get, list, watch, create, patch, delete]
- apiGroups: [etcdcluster.cluster.x-k8s.io]
  resources: [etcdadmclusters/status]
  verbs: [patch]
- apiGroups: [cluster.x-k8s.io]
  resources: [machines]
  verbs: [list, watch, patch]
- apiGroups: [bootstrap.cluster.x-k8s.io]
  resources: [kubeadmconfigs]
  verbs: [get]
- apiGroups: [bootstrap.cluster.x-k8s.io]
  resources: [etcdadmconfigs]
  verbs: [list, watch]
- apiGroups: [infrastructure.cluster.x-k8s.io]
  resources: [nutanixmachines]
  verbs: [get]
- apiGroups: [controlplane.cluster.x-k8s.io]
  resources: [kubeadmcontrolplanes]
  verbs: [patch]
{{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ $clusterRole }}
  labels:
    {{- include "topopatch.labels" . | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ $clusterRole }}}
subjects:
- {kind: ServiceAccount, name: topopatch, namespace: {{ quote .Release.Namespace }}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  {{- include "topopatch.metadata" (list . "topopatch") | nindent 2 }}
rules:
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  resourceNames: [topopatch]
  verbs: [get, patch]
# RBAC cannot limit a create to one name.
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  verbs: [create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  {{- include "topopatch.metadata" (list . "topopatch") | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: topopatch}
subjects:
- {kind: ServiceAccount, name: topopatch, namespace: {{ quote .Release.Namespace }}}

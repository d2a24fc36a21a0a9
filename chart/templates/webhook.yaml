{{- $hasPreflight := or .Values.preflight.hosts .Values.preflight.insecureHosts }}
{{- if and $hasPreflight (not .Values.webhook.enabled) }}
{{- fail "preflight.hosts and preflight.insecureHosts need webhook.enabled" }}
{{- end }}
{{- if .Values.webhook.enabled }}
{{- /*
The API server decides selectors and matchConditions itself, so what they skip passes even while
topopatch is down. They cannot read a class. So a webhook that may also see other people's objects
is registered twice: with the failure policy for objects known to be ours, and with Ignore for the
rest.
*/}}
{{- $policies := dict "" .Values.webhook.failurePolicy "unclaimed-" "Ignore" }}
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  {{- include "topopatch.webhookMetadata" . | nindent 2 }}
webhooks:
{{- range $prefix, $policy := $policies }}
- name: {{ $prefix }}clusters.topopatch.io
  {{- include "topopatch.webhook" (list $ "/validate-cluster") | nindent 2 }}
  failurePolicy: {{ $policy }}
  rules:
  - apiGroups: [cluster.x-k8s.io]
    apiVersions: [v1beta1, v1beta2]
    resources: [clusters]
    operations: [CREATE, UPDATE]
  matchConditions:
  # All of topopatch's classes require this variable, and so do CAREN's.
  - name: has-our-variable
    expression: >-
      [dyn(oldObject), object].exists(cluster, cluster != null &&
      cluster.?spec.?topology.?variables.orValue([]).exists(v, v.name == 'clusterConfig'))
  - name: is-{{ ternary "known" "not-known" (empty $prefix) }}-as-ours
    expression: >-
      {{ empty $prefix }} == [dyn(oldObject), object].exists(cluster, cluster != null &&
      (cluster.metadata.?labels[?'topopatch.io/cluster-name'].hasValue() ||
      cluster.?spec.?topology.?classRef.?name.or(cluster.?spec.?topology.?class).orValue('')
      .matches({{ $.Values.webhook.classNames | default "^topopatch-" | toJson }})))
  - name: is-not-deleted
    expression: "!has(object.metadata.deletionTimestamp)"
  - name: changes-what-is-judged
    expression: >-
      oldObject == null || ['topology', 'controlPlaneEndpoint', 'clusterNetwork'].exists(field,
      object.?spec[?field] != oldObject.?spec[?field]) ||
      object.metadata.?annotations[?'topopatch.io/registry-secret-keys'] !=
      oldObject.metadata.?annotations[?'topopatch.io/registry-secret-keys'] ||
      [oldObject, object].map(cluster,
      cluster.metadata.?annotations[?'topopatch.io/etcd-endpoints'].orValue('') == 'pending') == [false, true]
  {{- with $.Values.webhook.extraMatchConditions }}
  {{- toYaml . | nindent 2 }}
  {{- end }}
  {{- with $.Values.webhook.objectSelector }}
  objectSelector:
    {{- toYaml . | nindent 4 }}
  {{- end }}
{{- end }}
# Credentials and add-ons are delivered by label, so no Cluster may take another's or lose its own.
- name: cluster-labels.topopatch.io
  {{- include "topopatch.webhook" (list . "/validate-cluster") | nindent 2 }}
  failurePolicy: {{ .Values.webhook.failurePolicy }}
  rules:
  - apiGroups: [cluster.x-k8s.io]
    apiVersions: [v1beta1, v1beta2]
    resources: [clusters]
    operations: [CREATE, UPDATE]
  matchConditions:
  - name: takes-the-label-of-another-or-loses-its-own
    expression: >-
      oldObject != null && oldObject.?status.?conditions.orValue([]).exists(c, c.type == 'AddonsReady') &&
      oldObject.metadata.?labels[?'cluster.x-k8s.io/cluster-name'] != object.metadata.?labels[?'cluster.x-k8s.io/cluster-name'] ||
      object.metadata.?labels[?'topopatch.io/cluster-name'].orValue(object.metadata.name) != object.metadata.name &&
      (oldObject == null ||
      oldObject.metadata.?labels[?'topopatch.io/cluster-name'] != object.metadata.?labels[?'topopatch.io/cluster-name'])
{{- range $prefix, $policy := dict "" .Values.webhook.failurePolicy "unguarded-" "Ignore" }}
# Reports which machines an edit replaces. It refuses only for a guarded Cluster, a pin or a window.
- name: {{ $prefix }}cluster-rollouts.topopatch.io
  {{- include "topopatch.webhook" (list $ "/validate-rollout") | nindent 2 }}
  failurePolicy: {{ $policy }}
  rules:
  - apiGroups: [cluster.x-k8s.io]
    apiVersions: [v1beta1, v1beta2]
    resources: [clusters]
    operations: [CREATE, UPDATE]
  matchConditions:
  - name: is-not-deleted
    expression: >-
      !has(object.metadata.deletionTimestamp) &&
      !(object.metadata.?annotations[?'clusterctl.cluster.x-k8s.io/delete-for-move'].hasValue() &&
      object.?spec.?paused.orValue(false) && oldObject != null && object.?spec == oldObject.?spec)
  - name: changes-a-pin-or-what-machines-get
    expression: >-
      ['topopatch.io/pins', 'topopatch.io/maintenance-window'].exists(key,
      object.metadata.?annotations[?key].orValue('') !=
      (oldObject == null ? '' : oldObject.metadata.?annotations[?key].orValue(''))) ? {{ empty $prefix }} :
      oldObject != null &&
      (['topology', 'clusterNetwork'].exists(field, object.?spec[?field] != oldObject.?spec[?field]) ||
      object.metadata.?annotations[?'topopatch.io/registry-secret-keys'] !=
      oldObject.metadata.?annotations[?'topopatch.io/registry-secret-keys']) &&
      ([oldObject, object].exists(cluster, cluster.metadata.?labels[?'topopatch.io/guard'].orValue('') == 'true') ?
      {{ empty $prefix }} : {{ not (empty $prefix) }} &&
      object.?spec.?topology.?variables.orValue([]).exists(v, v.name == 'clusterConfig'))
{{- end }}
{{- if $hasPreflight }}
# Its policy is always Ignore, since an outage must never block an edit.
- name: preflight.topopatch.io
  {{- include "topopatch.webhook" (list . "/preflight-cluster") | nindent 2 }}
  failurePolicy: Ignore
  rules:
  - apiGroups: [cluster.x-k8s.io]
    apiVersions: [v1beta1, v1beta2]
    resources: [clusters]
    operations: [CREATE, UPDATE]
  matchConditions:
  - name: is-neither-paused-nor-deleted
    expression: "!object.?spec.?paused.orValue(false) && !has(object.metadata.deletionTimestamp)"
  - name: changes-what-is-checked
    expression: >-
      object.?spec.?topology.hasValue() && (oldObject == null ||
      ['topology', 'clusterNetwork'].exists(field, object.?spec[?field] != oldObject.?spec[?field]))
  {{- with .Values.webhook.extraMatchConditions }}
  {{- toYaml . | nindent 2 }}
  {{- end }}
  {{- with .Values.webhook.objectSelector }}
  objectSelector:
    {{- toYaml . | nindent 4 }}
  {{- end }}
{{- end }}
- name: classes.topopatch.io
  {{- include "topopatch.webhook" (list . "/validate-rollout") | nindent 2 }}
  failurePolicy: {{ .Values.webhook.failurePolicy }}
  rules:
  - apiGroups: [cluster.x-k8s.io]
    apiVersions: [v1beta1, v1beta2]
    resources: [clusterclasses]
    operations: [UPDATE]
  matchConditions:
  - name: changes-its-spec
    expression: object.?spec != oldObject.?spec
  - name: calls-our-patches
    expression: >-
      [oldObject, object].exists(class, class.?spec.?patches.orValue([]).exists(patch,
      patch.?external.?generatePatchesExtension.or(patch.?external.?generateExtension).orValue('').endsWith('.topopatch')))
{{- range $prefix, $policy := $policies }}
# Cluster API makes a class an owner of its templates. A new template has no owner, so it is never held up.
- name: {{ $prefix }}templates.topopatch.io
  {{- include "topopatch.webhook" (list $ "/validate-rollout") | nindent 2 }}
  failurePolicy: {{ $policy }}
  rules:
  {{- range include "topopatch.templates" $ | fromYamlArray }}
  - apiGroups: [{{ quote .apiGroup }}]
    apiVersions: ["*"]
    resources: {{ toJson .resources }}
    operations: [CREATE, UPDATE]
  {{- end }}
  matchConditions:
  - name: is-not-a-copy-for-one-cluster
    expression: "!object.metadata.?labels[?'topology.cluster.x-k8s.io/owned'].hasValue()"
  - name: changes-its-spec
    expression: object.kind.endsWith('Template') && (oldObject == null || object.?spec != oldObject.?spec)
  - name: is-{{ ternary "known" "not-known" (empty $prefix) }}-as-ours
    expression: >-
      {{ empty $prefix }} == (oldObject != null && oldObject.metadata.?ownerReferences.orValue([]).exists(owner,
      owner.kind == 'ClusterClass' && owner.name.matches({{ $.Values.webhook.classNames | default "^topopatch-" | toJson }})))
{{- end }}
- name: settings.topopatch.io
  {{- include "topopatch.webhook" (list . "/validate-rollout") | nindent 2 }}
  failurePolicy: {{ .Values.webhook.failurePolicy }}
  rules:
  - apiGroups: [runtime.cluster.x-k8s.io]
    apiVersions: ["*"]
    resources: [extensionconfigs]
    operations: [UPDATE]
  matchConditions:
  - name: changes-our-settings
    expression: object.metadata.name == 'topopatch' && object.?spec.?settings != oldObject.?spec.?settings
- name: encryption-keys.topopatch.io
  {{- include "topopatch.webhook" (list . "/validate-encryption-key") | nindent 2 }}
  failurePolicy: {{ .Values.webhook.failurePolicy }}
  rules:
  - apiGroups: [""]
    apiVersions: [v1]
    resources: [secrets]
    operations: [UPDATE, DELETE]
  objectSelector:
    matchExpressions:
    - {key: topopatch.io/cluster-name, operator: Exists}
  matchConditions:
  - name: is-a-key
    expression: oldObject.metadata.name.endsWith('-encryption-config')
  - name: may-lose-the-key
    expression: >-
      object != null ? object.?data != oldObject.?data :
      !oldObject.metadata.?annotations[?'clusterctl.cluster.x-k8s.io/delete-for-move'].hasValue() &&
      request.userInfo.username != 'system:serviceaccount:kube-system:namespace-controller'
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  {{- include "topopatch.webhookMetadata" . | nindent 2 }}
webhooks:
{{- range $prefix, $policy := $policies }}
# Stops the garbage collection of a restored key that still names a deleted Cluster as its owner.
- name: {{ $prefix }}key-owners.topopatch.io
  {{- include "topopatch.webhook" (list $ "/mutate-encryption-key") | nindent 2 }}
  failurePolicy: {{ $policy }}
  rules:
  - apiGroups: [""]
    apiVersions: [v1]
    resources: [secrets]
    operations: [CREATE, UPDATE]
  objectSelector:
    matchExpressions:
    - {key: cluster.x-k8s.io/cluster-name, operator: Exists}
  matchConditions:
  - name: is-a-key
    expression: object.metadata.?name.orValue('').endsWith('-encryption-config')
  - name: gains-a-cluster-as-owner
    expression: >-
      object.metadata.?ownerReferences.orValue([]).exists(owner, owner.kind == 'Cluster' &&
      (oldObject == null || !(owner in oldObject.metadata.?ownerReferences.orValue([]))))
  - name: is-{{ ternary "known" "not-known" (empty $prefix) }}-as-ours
    expression: >-
      {{ empty $prefix }} == object.metadata.?annotations[?'topopatch.io/create-once'].hasValue()
{{- end }}
{{- end }}

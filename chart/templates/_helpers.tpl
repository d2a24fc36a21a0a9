{{/*
Names do not depend on the release's. Classes name their handlers after the ExtensionConfig
`topopatch`, so a management cluster has room for one release only.
*/}}

{{/* Takes a server's name. */}}
{{- define "topopatch.selector" -}}
app.kubernetes.io/name: {{ . }}
{{- end }}

{{- define "topopatch.labels" -}}
app.kubernetes.io/part-of: topopatch
app.kubernetes.io/instance: {{ .Release.Name | quote }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
{{- end }}

{{/* Takes the root context and a name. */}}
{{- define "topopatch.metadata" -}}
{{- $root := first . -}}
name: {{ last . }}
namespace: {{ $root.Release.Namespace | quote }}
labels:
  {{- include "topopatch.labels" $root | nindent 2 }}
{{- end }}

{{- define "topopatch.image" -}}
{{- $image := .Values.image -}}
{{- required "set image.repository: no image is published, so build the Dockerfile and push it to a registry of your own" $image.repository -}}
{{- if $image.digest }}@{{ $image.digest }}{{ else }}:{{ $image.tag | default .Chart.AppVersion }}{{ end -}}
{{- end }}

{{- define "topopatch.tlsSecret" -}}
{{ .Values.tls.existingSecret | default "topopatch-tls" }}
{{- end }}

{{/* The settings that differ between the Deployments, by Deployment name. */}}
{{- define "topopatch.servers" -}}
topopatch:
  {{- pick .Values "replicas" "resources" "tolerations" "priorityClassName" | toYaml | nindent 2 }}
  hasToken: true
  args: {{ toJson .Values.extraArgs }}
  env: {{ toJson .Values.extraEnv }}
  tlsSecret: {{ include "topopatch.tlsSecret" . | quote }}
  wantsCertificate: {{ empty .Values.tls.existingSecret }}
  clientCASecret: {{ toJson .Values.tls.clientCASecret }}
  callers: {{ toJson .Values.networkPolicy.hooksFrom }}
{{- if .Values.render.enabled }}
{{- if and .Values.tls.existingSecret (not .Values.render.existingSecret) }}
{{- fail "with tls.existingSecret, set render.existingSecret too: topopatch-render needs a certificate of its own" }}
{{- end }}
topopatch-render:
  {{- pick .Values.render "replicas" "resources" "tolerations" "clientCASecret" | toYaml | nindent 2 }}
  hasToken: false
  args: [--grpc-render, --no-management-cluster]
  tlsSecret: {{ .Values.render.existingSecret | default "topopatch-render-tls" | quote }}
  wantsCertificate: {{ empty .Values.render.existingSecret }}
  callers: {{ toJson .Values.networkPolicy.renderFrom }}
{{- end }}
{{- end }}

{{/* Takes the root context. */}}
{{- define "topopatch.webhookMetadata" -}}
name: topopatch
labels:
  {{- include "topopatch.labels" . | nindent 2 }}
{{- if not .Values.tls.existingSecret }}
annotations:
  cert-manager.io/inject-ca-from: {{ .Release.Namespace }}/topopatch
{{- end }}
{{- end }}

{{/* What all webhooks share. Takes the root context and a path. */}}
{{- define "topopatch.webhook" -}}
{{- $root := first . -}}
admissionReviewVersions: [v1]
clientConfig:
  service:
    name: topopatch
    namespace: {{ quote $root.Release.Namespace }}
    port: 443
    path: {{ last . }}
  {{- if $root.Values.tls.existingSecret }}
  caBundle: {{ required "with tls.existingSecret, the webhook needs its CA: add --set-file tls.caBundle=ca.crt" $root.Values.tls.caBundle | b64enc }}
  {{- end }}
{{- with $root.Values.namespaceSelector }}
namespaceSelector:
  {{- toYaml . | nindent 2 }}
{{- end }}
sideEffects: None
{{- /* The preflight webhook answers with what it knows after 10 seconds. */}}
timeoutSeconds: {{ eq (last .) "/preflight-cluster" | ternary 15 $root.Values.webhook.timeoutSeconds }}
{{- end }}

{{- /* The kinds of template that topopatch reads, and whose edits the webhook checks. */}}
{{- define "topopatch.templates" -}}
- apiGroup: bootstrap.cluster.x-k8s.io
  resources: [eksconfigtemplates, kubeadmconfigtemplates, nodeadmconfigtemplates]
- apiGroup: controlplane.cluster.x-k8s.io
  resources: [awsmanagedcontrolplanetemplates, kubeadmcontrolplanetemplates]
- apiGroup: infrastructure.cluster.x-k8s.io
  resources:
  - awsclustertemplates
  - awsmachinetemplates
  - awsmanagedclustertemplates
  - devclustertemplates
  - devmachinepooltemplates
  - devmachinetemplates
  - dockerclustertemplates
  - dockermachinepooltemplates
  - dockermachinetemplates
  - nutanixclustertemplates
  - nutanixmachinetemplates
{{- with .Values.webhook.extraTemplates }}
{{ toYaml . }}
{{- end }}
{{- end }}

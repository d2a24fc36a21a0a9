{{- if .Values.networkPolicy.enabled }}
{{- range $name, $server := include "topopatch.servers" . | fromYaml }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "topopatch.metadata" (list $ $name) | nindent 2 }}
spec:
  podSelector:
    matchLabels:
      {{- include "topopatch.selector" $name | nindent 6 }}
  policyTypes: [Ingress, Egress]
  ingress:
  - ports: [{port: https, protocol: TCP}]
    {{- with $server.callers }}
    from: {{ toJson . }}
    {{- end }}
  - ports: [{port: ops, protocol: TCP}]
    {{- with $.Values.networkPolicy.metricsFrom }}
    from: {{ toJson . }}
    {{- end }}
  {{- if $server.hasToken }}
  egress:
  - ports:
    {{- range $.Values.networkPolicy.apiServer.ports }}
    - {port: {{ . }}, protocol: TCP}
    {{- end }}
    {{- with $.Values.networkPolicy.apiServer.to }}
    to: {{ toJson . }}
    {{- end }}
  # Some clusters give Pods the API server's name, and not its address.
  - ports: [{port: 53, protocol: UDP}, {port: 53, protocol: TCP}]
  {{- with concat $.Values.preflight.hosts $.Values.preflight.insecureHosts }}
  - ports:
    {{- range . }}
    - {port: {{ splitList ":" . | last | int }}, protocol: TCP}
    {{- end }}
    {{- with $.Values.networkPolicy.preflightTo }}
    to: {{ toJson . }}
    {{- end }}
  {{- end }}
  {{- end }}
{{- end }}
{{- end }}

{{- $name := ternary "cilium-pre-flight-check" "cilium" (hasKey .Values "preflight") }}
{{- range ternary (list "DaemonSet" "Deployment") (list "DaemonSet") (hasKey .Values "preflight") }}
---
apiVersion: apps/v1
kind: {{ . }}
metadata:
  name: {{ $name }}
spec:
  selector:
    matchLabels: {app: {{ $name }}}
  template:
    metadata:
      labels: {app: {{ $name }}}
    spec:
      containers:
      - {name: agent, image: "cilium:{{ $.Chart.Version }}"}
{{- end }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ $name }}-config
data:
  kube-proxy-replacement: {{ quote .Values.kubeProxyReplacement }}

{{- /*
The files are read as data, since they hold templates for cloud-init and kube-vip. They get no label
with a version, because Cluster API copies a template's labels to what it makes from it.

A class that is installed already is left out, and its annotation has Helm keep it as it is.
*/}}
{{- range $provider := .Values.clusterClasses.providers }}
{{- $path := printf "clusterclass/%s/clusterclass.yaml" $provider }}
{{- $stream := $.Files.Get $path | required (printf "the chart has no %s: check it out with symbolic links" $path) }}
{{- $documents := regexSplit "(?m)^---\\s*$" $stream -1 }}
{{- $class := first $documents | fromYaml }}
{{- range $namespace := $.Values.clusterClasses.namespaces }}
{{- if or $.Values.clusterClasses.update (not (lookup $class.apiVersion $class.kind $namespace $class.metadata.name)) }}
{{- range $documents }}
{{- with fromYaml . }}
---
{{ merge (dict "metadata" (dict "namespace" $namespace "annotations" (dict "helm.sh/resource-policy" "keep"))) . | toYaml }}
{{- end }}
{{- end }}
{{- end }}
{{- end }}
{{- end }}

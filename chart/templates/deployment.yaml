{{- range $name, $server := include "topopatch.servers" . | fromYaml }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "topopatch.metadata" (list $ $name) | nindent 2 }}
spec:
  replicas: {{ $server.replicas }}
  strategy:
    # If an upgrade's new Pods do not start, all the old Pods keep answering.
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  selector:
    matchLabels:
      {{- include "topopatch.selector" $name | nindent 6 }}
  template:
    metadata:
      {{- $labels := printf "%s\n%s" (include "topopatch.selector" $name) (include "topopatch.labels" $) | fromYaml }}
      labels:
        {{- merge $labels ($.Values.podLabels | default dict) | toYaml | nindent 8 }}
      {{- with $.Values.podAnnotations }}
      annotations:
        {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      serviceAccountName: {{ $name }}
      automountServiceAccountToken: {{ $server.hasToken }}
      # The Service's environment variables would have the same prefix as those that set flags.
      enableServiceLinks: false
      # Covers the delay, the calls in flight, and Cluster API's discovery of the other replicas.
      terminationGracePeriodSeconds: {{ add $.Values.shutdownDelaySeconds 45 }}
      securityContext:
        {{- toYaml $.Values.podSecurityContext | nindent 8 }}
      containers:
      # clusterctl knows a provider's Deployment by this name.
      - name: manager
        image: {{ include "topopatch.image" $ | quote }}
        imagePullPolicy: {{ $.Values.image.pullPolicy }}
        args:
        - serve
        - --listen=0.0.0.0:9443
        - --ops-listen=0.0.0.0:8080
        - --tls-cert-file=/etc/topopatch/tls/tls.crt
        - --tls-key-file=/etc/topopatch/tls/tls.key
        {{- if $server.clientCASecret }}
        - --client-ca-file=/etc/topopatch/client-ca/ca.crt
        {{- end }}
        - --shutdown-delay={{ int $.Values.shutdownDelaySeconds }}
        - --log-format={{ $.Values.log.format }}
        - {{ printf "--log-level=%s" $.Values.log.level | quote }}
        {{- if eq $name "topopatch" }}
        - --releases-at-once={{ $.Values.rollouts.atOnce }}
        {{- range $.Values.preflight.hosts }}
        - {{ printf "--preflight-host=%s" . | quote }}
        {{- end }}
        {{- range $.Values.preflight.insecureHosts }}
        - {{ printf "--preflight-insecure-host=%s" . | quote }}
        {{- end }}
        {{- with $.Values.autoscaler }}
        {{- range $flag, $value := dict "management-cluster" .managementCluster "autoscaler-repository" .repository "autoscaler-version" .version }}
        {{- with $value }}
        - {{ printf "--%s=%s" $flag . | quote }}
        {{- end }}
        {{- end }}
        {{- with .values }}
        - {{ printf "--autoscaler-values=%s" (toJson .) | quote }}
        {{- end }}
        {{- end }}
        {{- end }}
        {{- with $server.args }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
        {{- with $server.env }}
        env:
        {{- toYaml . | nindent 8 }}
        {{- end }}
        ports:
        - {name: https, containerPort: 9443}
        - {name: ops, containerPort: 8080}
        readinessProbe:
          httpGet: {path: /readyz, port: ops}
          periodSeconds: 2
          timeoutSeconds: 5
        livenessProbe:
          httpGet: {path: /healthz, port: ops}
          periodSeconds: 10
          timeoutSeconds: 5
          failureThreshold: 6
        resources:
          {{- toYaml $server.resources | nindent 10 }}
        securityContext:
          allowPrivilegeEscalation: false
          readOnlyRootFilesystem: true
          capabilities: {drop: [ALL]}
        terminationMessagePolicy: FallbackToLogsOnError
        volumeMounts:
        - {name: tls, mountPath: /etc/topopatch/tls, readOnly: true}
        {{- if $server.clientCASecret }}
        - {name: client-ca, mountPath: /etc/topopatch/client-ca, readOnly: true}
        {{- end }}
      volumes:
      - name: tls
        secret:
          secretName: {{ quote $server.tlsSecret }}
      {{- with $server.clientCASecret }}
      - name: client-ca
        secret:
          secretName: {{ quote . }}
          # The Secret may hold the CA's key too.
          items: [{key: ca.crt, path: ca.crt}]
      {{- end }}
      topologySpreadConstraints:
      {{- with and $server.hasToken $.Values.topologySpreadConstraints }}
      {{- toYaml . | nindent 6 }}
      {{- else }}
      {{- range list "kubernetes.io/hostname" "topology.kubernetes.io/zone" }}
      - topologyKey: {{ . }}
        maxSkew: 1
        # A bootstrap cluster has one node.
        whenUnsatisfiable: ScheduleAnyway
        matchLabelKeys: [pod-template-hash]
        labelSelector:
          matchLabels:
            {{- include "topopatch.selector" $name | nindent 12 }}
      {{- end }}
      {{- end }}
      {{- with $.Values.image.pullSecrets }}
      imagePullSecrets:
      {{- range . }}
      - name: {{ quote . }}
      {{- end }}
      {{- end }}
      {{- range $field, $value := merge (pick $server "tolerations" "priorityClassName") (pick $.Values "nodeSelector" "affinity") }}
      {{- if $value }}
      {{- dict $field $value | toYaml | nindent 6 }}
      {{- end }}
      {{- end }}
{{- end }}

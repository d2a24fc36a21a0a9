# The one template of the chart that gives the nodes their network, with the reference CNI plugins.
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: network
spec:
  selector:
    matchLabels: {app: network}
  template:
    metadata:
      labels: {app: network}
    spec:
      hostNetwork: true
      terminationGracePeriodSeconds: 0
      tolerations:
      - operator: Exists
      containers:
      - name: install
        image: {{ .Values.image }}
        env:
        - name: ADDRESS
          valueFrom:
            fieldRef: {fieldPath: status.hostIP}
        command:
        - sh
        - -ec
        - |
          cat >/net.d/next <<END
          {"cniVersion": "1.0.0", "name": "site", "plugins": [{"type": "bridge", "isDefaultGateway": true,
            "hairpinMode": true, "ipam": {"type": "host-local", "subnet": "172.20.${ADDRESS##*.}.0/24"}}]}
          END
          mv /net.d/next /net.d/10-site.conflist
          exec sleep 86400
        volumeMounts:
        - {name: config, mountPath: /net.d}
      volumes:
      - name: config
        hostPath: {path: /etc/cni/net.d, type: DirectoryOrCreate}

# Each value that starts with $ is replaced whole, after parsing.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: nutanix-cloud-controller-manager
  namespace: kube-system
  labels:
    k8s-app: nutanix-cloud-controller-manager
spec:
  replicas: 1
  # A second Pod on the same node could not bind the host's port.
  strategy:
    type: Recreate
  # A selector cannot change, so this is the one of Nutanix's chart, whose Deployment we take over.
  selector:
    matchLabels:
      k8s-app: nutanix-cloud-controller-manager
  template:
    metadata:
      labels:
        k8s-app: nutanix-cloud-controller-manager
      annotations:
        # The config is read only at start.
        topopatch.io/config-hash: $CONFIG_HASH
    spec:
      serviceAccountName: cloud-controller-manager
      priorityClassName: system-cluster-critical
      # It runs before there is a Pod network, cluster DNS or kube-proxy.
      hostNetwork: true
      dnsPolicy: Default
      nodeSelector:
        node-role.kubernetes.io/control-plane: ""
      tolerations:
      - {key: node-role.kubernetes.io/control-plane, operator: Exists, effect: NoSchedule}
      - {key: node.cloudprovider.kubernetes.io/uninitialized, operator: Exists, effect: NoSchedule}
      - {key: node.kubernetes.io/not-ready, operator: Exists, effect: NoSchedule}
      - {key: node.kubernetes.io/not-ready, operator: Exists, effect: NoExecute, tolerationSeconds: 120}
      - {key: node.kubernetes.io/unreachable, operator: Exists, effect: NoExecute, tolerationSeconds: 120}
      containers:
      - name: nutanix-cloud-controller-manager
        image: $IMAGE
        args:
        - --leader-elect=true
        - --cloud-config=/etc/cloud/nutanix_config.json
        env:
        - name: POD_NAMESPACE
          valueFrom:
            fieldRef:
              fieldPath: metadata.namespace
        - {name: KUBERNETES_SERVICE_HOST, value: $HOST}
        - {name: KUBERNETES_SERVICE_PORT, value: $PORT}
        resources:
          requests:
            cpu: 100m
            memory: 50Mi
        volumeMounts:
        - {name: config, mountPath: /etc/cloud, readOnly: true}
      volumes:
      - name: config
        configMap:
          name: nutanix-config

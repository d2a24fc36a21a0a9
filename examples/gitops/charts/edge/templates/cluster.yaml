apiVersion: cluster.x-k8s.io/v1beta2
kind: Cluster
metadata:
  name: {{ .Release.Name }}
spec:
  clusterNetwork:
    pods:
      cidrBlocks: [192.168.0.0/16]
  topology:
    classRef:
      name: topopatch-aws-v2
    version: {{ .Values.version }}
    controlPlane:
      replicas: 1
    workers:
      machineDeployments:
      - name: web
        class: default-worker
        replicas: {{ .Values.workers }}
    variables:
    - name: clusterConfig
      value:
        aws:
          region: {{ .Values.region }}
        addons:
          ccm: {}
          cni:
            provider: Calico
    - name: workerConfig
      value:
        aws:
          instanceType: {{ .Values.instanceType }}

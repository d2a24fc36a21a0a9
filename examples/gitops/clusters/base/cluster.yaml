apiVersion: cluster.x-k8s.io/v1beta2
kind: Cluster
metadata:
  name: shop
spec:
  clusterNetwork:
    pods:
      cidrBlocks: [192.168.0.0/16]
  topology:
    classRef:
      name: topopatch-aws-v2
    version: v1.33.5
    controlPlane:
      replicas: 3
    workers:
      machineDeployments:
      - name: web
        class: default-worker
        replicas: 2
    variables:
    - name: clusterConfig
      value:
        aws:
          region: eu-west-1
        addons:
          ccm: {}
          cni:
            provider: Calico
        controlPlane:
          aws:
            instanceType: m7i.xlarge
    - name: workerConfig
      value:
        aws:
          instanceType: m7i.xlarge

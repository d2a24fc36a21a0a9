# A cluster of containers with a MachineDeployment and a MachinePool, for the class in
# clusterclass/docker/.
apiVersion: cluster.x-k8s.io/v1beta2
kind: Cluster
metadata:
  name: "${CLUSTER_NAME:=local}"
spec:
  clusterNetwork:
    pods:
      cidrBlocks:
      - "${POD_CIDR:=192.168.0.0/16}"
    services:
      cidrBlocks:
      - "${SERVICE_CIDR:=10.128.0.0/12}"
  topology:
    classRef:
      name: topopatch-docker-v2
    version: "${KUBERNETES_VERSION:=v1.34.0}"
    controlPlane:
      replicas: ${CONTROL_PLANE_MACHINE_COUNT:=1}
    workers:
      machineDeployments:
      - name: md-0
        class: default-worker
        replicas: ${WORKER_MACHINE_COUNT:=1}
      machinePools:
      - name: mp-0
        class: default-pool
        replicas: ${POOL_MACHINE_COUNT:=1}
        variables:
          # An override replaces all of workerConfig, so it repeats the image.
          overrides:
          - name: workerConfig
            value:
              docker:
                customImage: "kindest/node:${KUBERNETES_VERSION:=v1.34.0}"
              taints:
              - key: dedicated
                value: tests
    variables:
    - name: clusterConfig
      value:
        addons:
          cni:
            provider: Cilium
        controlPlane:
          docker:
            # An image holds one Kubernetes version: change the two together.
            customImage: "kindest/node:${KUBERNETES_VERSION:=v1.34.0}"
    - name: workerConfig
      value:
        docker:
          customImage: "kindest/node:${KUBERNETES_VERSION:=v1.34.0}"

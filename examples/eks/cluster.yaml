# An EKS cluster in a new VPC, with Amazon Linux 2023 workers, for the class in clusterclass/eks/.
#
# The account needs the IAM roles and instance profiles that `clusterawsadm bootstrap iam` creates.
apiVersion: cluster.x-k8s.io/v1beta2
kind: Cluster
metadata:
  name: "${CLUSTER_NAME:=managed}"
spec:
  clusterNetwork:
    # Both EKS and the nodes get this range. Pods take their addresses from the VPC.
    services:
      cidrBlocks:
      - "${SERVICE_CIDR:=172.20.0.0/16}"
  topology:
    classRef:
      name: topopatch-eks-v2
    version: "${KUBERNETES_VERSION:=v1.34.1}"
    workers:
      machineDeployments:
      - name: md-0
        class: default-worker
        replicas: ${WORKER_MACHINE_COUNT:=2}
      - name: batch
        class: default-worker
        replicas: ${BATCH_MACHINE_COUNT:=1}
        variables:
          # An override replaces all of workerConfig.
          overrides:
          - name: workerConfig
            value:
              eks:
                instanceType: c7i.2xlarge
                volumes:
                  root:
                    size: 200
              taints:
              - key: dedicated
                value: batch
    variables:
    - name: clusterConfig
      value:
        eks:
          region: "${AWS_REGION:=eu-west-1}"
          additionalTags:
            team: "${TEAM:=platform}"
    - name: workerConfig
      value:
        eks:
          instanceType: "${AWS_NODE_MACHINE_TYPE:=m7i.xlarge}"

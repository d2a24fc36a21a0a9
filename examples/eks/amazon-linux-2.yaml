# An EKS cluster in an existing VPC, on its way from Amazon Linux 2 to Amazon Linux 2023, for the
# class in clusterclass/eks/. Both sets of workers get the same settings.
#
# Amazon Linux 2 has no images after Kubernetes 1.32. Remove al2 before an upgrade. Do not change
# its class: Cluster API cannot give existing workers another kind of bootstrap template.
apiVersion: cluster.x-k8s.io/v1beta2
kind: Cluster
metadata:
  name: "${CLUSTER_NAME:=moving}"
spec:
  clusterNetwork:
    services:
      cidrBlocks:
      - "${SERVICE_CIDR:=172.20.0.0/16}"
  topology:
    classRef:
      name: topopatch-eks-v2
    version: "${KUBERNETES_VERSION:=v1.32.9}"
    workers:
      machineDeployments:
      - name: al2
        class: al2-worker
        replicas: ${AL2_MACHINE_COUNT:=2}
      - name: al2023
        class: default-worker
        replicas: ${WORKER_MACHINE_COUNT:=2}
    variables:
    - name: clusterConfig
      value:
        eks:
          region: "${AWS_REGION:=eu-west-1}"
          network:
            vpc:
              id: "${AWS_VPC_ID:=vpc-0123456789abcdef0}"
            # In two availability zones.
            subnets:
            - id: "${AWS_SUBNET_ID_1:=subnet-0123456789abcdef1}"
            - id: "${AWS_SUBNET_ID_2:=subnet-0123456789abcdef2}"
        ntp:
          servers:
          - "${NTP_SERVER:=time.aws.com}"
    - name: workerConfig
      value:
        eks:
          instanceType: "${AWS_NODE_MACHINE_TYPE:=m7i.xlarge}"

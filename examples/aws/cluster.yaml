# A kubeadm cluster in a new VPC, for the class in clusterclass/aws/.
#
# The account needs the IAM roles and instance profiles that `clusterawsadm bootstrap iam` creates.
# The control plane's role also needs the policy that its option `enableCSIPolicy` adds.
apiVersion: cluster.x-k8s.io/v1beta2
kind: Cluster
metadata:
  name: "${CLUSTER_NAME:=ec2}"
spec:
  clusterNetwork:
    pods:
      cidrBlocks:
      - "${POD_CIDR:=192.168.0.0/16}"
    services:
      cidrBlocks:
      - "${SERVICE_CIDR:=172.20.0.0/16}"
  topology:
    classRef:
      name: topopatch-aws-v2
    version: "${KUBERNETES_VERSION:=v1.34.3}"
    controlPlane:
      replicas: ${CONTROL_PLANE_MACHINE_COUNT:=3}
    workers:
      machineDeployments:
      - name: md-0
        class: default-worker
        replicas: ${WORKER_MACHINE_COUNT:=2}
    variables:
    - name: clusterConfig
      value:
        aws:
          region: "${AWS_REGION:=eu-west-1}"
          additionalTags:
            team: "${TEAM:=platform}"
        addons:
          ccm: {}
          cni:
            provider: Calico
          csi:
            defaultStorage:
              provider: aws-ebs
              storageClassConfig: default
            providers:
              aws-ebs:
                storageClassConfigs:
                  default:
                    allowExpansion: true
                    parameters:
                      encrypted: "true"
                # Only the control plane's machines may manage volumes.
                extraValues:
                  controller:
                    nodeSelector:
                      node-role.kubernetes.io/control-plane: ""
        controlPlane:
          aws:
            instanceType: "${AWS_CONTROL_PLANE_MACHINE_TYPE:=m7i.xlarge}"
            additionalTags:
              role: control-plane
            # The newest of the account's images for the Kubernetes version, as image-builder names
            # them.
            ami:
              lookup:
                org: "${AMI_OWNER_ACCOUNT:=123456789012}"
                baseOS: "${AMI_BASE_OS:=ubuntu-24.04}"
    - name: workerConfig
      value:
        aws:
          instanceType: "${AWS_NODE_MACHINE_TYPE:=m7i.2xlarge}"
          ami:
            lookup:
              org: "${AMI_OWNER_ACCOUNT:=123456789012}"
              baseOS: "${AMI_BASE_OS:=ubuntu-24.04}"

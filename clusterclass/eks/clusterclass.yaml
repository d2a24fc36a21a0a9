# An EKS cluster. topopatch defines the variables, clusterConfig and workerConfig.
#
# Changing a template replaces the machines of every Cluster of this class, and most templates must
# then be renamed. To move Clusters one by one, copy the class and change each Cluster's classRef.
apiVersion: cluster.x-k8s.io/v1beta2
kind: ClusterClass
metadata:
  name: topopatch-eks-v2
spec:
  infrastructure:
    templateRef:
      apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
      kind: AWSManagedClusterTemplate
      name: topopatch-eks-v2
  controlPlane:
    templateRef:
      apiVersion: controlplane.cluster.x-k8s.io/v1beta2
      kind: AWSManagedControlPlaneTemplate
      name: topopatch-eks-v2
  workers:
    # There are no machinePools, since the AWS provider has no template kind for them.
    machineDeployments:
    # Amazon Linux 2023, which joins with nodeadm.
    - class: default-worker
      bootstrap:
        templateRef:
          apiVersion: bootstrap.cluster.x-k8s.io/v1beta2
          kind: NodeadmConfigTemplate
          name: topopatch-eks-v2-worker
      infrastructure:
        templateRef:
          apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
          kind: AWSMachineTemplate
          name: topopatch-eks-v2-worker-2
      healthCheck:
        checks:
          nodeStartupTimeoutSeconds: 900
          unhealthyNodeConditions:
          - type: Ready
            status: Unknown
            timeoutSeconds: 300
          - type: Ready
            status: "False"
            timeoutSeconds: 900
        remediation:
          maxInFlight: 1
    # Amazon Linux 2, which joins with bootstrap.sh. It has no images after Kubernetes 1.32.
    - class: al2-worker
      bootstrap:
        templateRef:
          apiVersion: bootstrap.cluster.x-k8s.io/v1beta2
          kind: EKSConfigTemplate
          name: topopatch-eks-v2-al2-worker
      infrastructure:
        templateRef:
          apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
          kind: AWSMachineTemplate
          name: topopatch-eks-v2-al2-worker-2
      healthCheck:
        checks:
          nodeStartupTimeoutSeconds: 900
          unhealthyNodeConditions:
          - type: Ready
            status: Unknown
            timeoutSeconds: 300
          - type: Ready
            status: "False"
            timeoutSeconds: 900
        remediation:
          maxInFlight: 1
  patches:
  # Keep this entry last: Cluster API gives validators only the variables of the last patch.
  - name: topopatch
    external:
      discoverVariablesExtension: eks-variables-v2.topopatch
      generatePatchesExtension: eks-patches-v2.topopatch
      validateTopologyExtension: eks-validate-v2.topopatch
      settings:
        pins: "true"
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: AWSManagedClusterTemplate
metadata:
  name: topopatch-eks-v2
spec:
  template:
    spec: {}
---
apiVersion: controlplane.cluster.x-k8s.io/v1beta2
kind: AWSManagedControlPlaneTemplate
metadata:
  name: topopatch-eks-v2
spec:
  template:
    # EKS installs kube-proxy and the VPC CNI, and the variable kubeProxy can disable kube-proxy.
    # Leave eksClusterName out, so that each Cluster gets a name of its own.
    spec:
      sshKeyName: ""
---
apiVersion: bootstrap.cluster.x-k8s.io/v1beta2
kind: NodeadmConfigTemplate
metadata:
  name: topopatch-eks-v2-worker
spec:
  template:
    spec: {}
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: AWSMachineTemplate
metadata:
  name: topopatch-eks-v2-worker-2
spec:
  template:
    spec:
      # These equal the variables' defaults, so setting another field does not change them.
      instanceType: m5.2xlarge
      iamInstanceProfile: nodes.cluster-api-provider-aws.sigs.k8s.io
      ami:
        eksLookupType: AmazonLinux2023
      # nodeadm reads the user data itself, so it cannot be kept in Secrets Manager.
      cloudInit:
        insecureSkipSecretsManager: true
      # No EC2 key pair: logins come from the variable users.
      sshKeyName: ""
      # With a second hop, any Pod could read the user data and the logins in it. Pods get their
      # AWS credentials from EKS Pod Identity or from a role for their service account.
      instanceMetadataOptions:
        httpTokens: required
        httpPutResponseHopLimit: 1
      rootVolume:
        size: 80
        type: gp3
        encrypted: true
---
apiVersion: bootstrap.cluster.x-k8s.io/v1beta2
kind: EKSConfigTemplate
metadata:
  name: topopatch-eks-v2-al2-worker
spec:
  template:
    spec: {}
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: AWSMachineTemplate
metadata:
  name: topopatch-eks-v2-al2-worker-2
spec:
  template:
    spec:
      instanceType: m5.2xlarge
      iamInstanceProfile: nodes.cluster-api-provider-aws.sigs.k8s.io
      ami:
        eksLookupType: AmazonLinux
      sshKeyName: ""
      instanceMetadataOptions:
        httpTokens: required
        httpPutResponseHopLimit: 1
      rootVolume:
        size: 80
        type: gp3
        encrypted: true

# A kubeadm cluster on EC2. topopatch defines the variables, clusterConfig and workerConfig.
#
# Changing a template replaces the machines of every Cluster of this class, and most templates must
# then be renamed. To move Clusters one by one, copy the class and change each Cluster's classRef.
apiVersion: cluster.x-k8s.io/v1beta2
kind: ClusterClass
metadata:
  name: topopatch-aws-v2
spec:
  infrastructure:
    templateRef:
      apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
      kind: AWSClusterTemplate
      name: topopatch-aws-v2
  controlPlane:
    templateRef:
      apiVersion: controlplane.cluster.x-k8s.io/v1beta2
      kind: KubeadmControlPlaneTemplate
      name: topopatch-aws-v2
    machineInfrastructure:
      templateRef:
        apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
        kind: AWSMachineTemplate
        name: topopatch-aws-v2-control-plane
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
  workers:
    machineDeployments:
    - class: default-worker
      bootstrap:
        templateRef:
          apiVersion: bootstrap.cluster.x-k8s.io/v1beta2
          kind: KubeadmConfigTemplate
          name: topopatch-aws-v2-worker
      infrastructure:
        templateRef:
          apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
          kind: AWSMachineTemplate
          name: topopatch-aws-v2-worker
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
      discoverVariablesExtension: aws-variables-v2.topopatch
      generatePatchesExtension: aws-patches-v2.topopatch
      validateTopologyExtension: aws-validate-v2.topopatch
      settings:
        pins: "true"
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: AWSClusterTemplate
metadata:
  name: topopatch-aws-v2
spec:
  template:
    spec:
      sshKeyName: ""
      # The default is a Classic Load Balancer, which the AWS provider deprecates.
      controlPlaneLoadBalancer:
        loadBalancerType: nlb
        healthCheckProtocol: HTTPS
---
apiVersion: controlplane.cluster.x-k8s.io/v1beta2
kind: KubeadmControlPlaneTemplate
metadata:
  name: topopatch-aws-v2
spec:
  template:
    spec:
      rollout:
        # kubeadm's certificates last a year, and only a new machine gets new ones.
        before:
          certificatesExpiryDays: 30
      kubeadmConfigSpec:
        clusterConfiguration:
          apiServer:
            extraArgs:
            # kubeadm's own default, which is lost when a patch sets this flag for another plugin.
            - name: enable-admission-plugins
              value: NodeRestriction
            - name: profiling
              value: "false"
          controllerManager:
            extraArgs:
            # The AWS cloud controller manager gives each node its provider ID and addresses.
            - name: cloud-provider
              value: external
            - name: profiling
              value: "false"
          scheduler:
            extraArgs:
            - name: profiling
              value: "false"
        # The cloud controller manager finds an instance by its private DNS name.
        initConfiguration:
          nodeRegistration:
            name: "{{ ds.meta_data.local_hostname }}"
            kubeletExtraArgs:
            - name: cloud-provider
              value: external
        joinConfiguration:
          nodeRegistration:
            name: "{{ ds.meta_data.local_hostname }}"
            kubeletExtraArgs:
            - name: cloud-provider
              value: external
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: AWSMachineTemplate
metadata:
  name: topopatch-aws-v2-control-plane
spec:
  template:
    spec:
      # These equal the variables' defaults, so setting another field does not change them.
      instanceType: m5.xlarge
      iamInstanceProfile: control-plane.cluster-api-provider-aws.sigs.k8s.io
      # No EC2 key pair: logins come from the variable users.
      sshKeyName: ""
      # The second hop lets Pods outside the host network get a token.
      instanceMetadataOptions:
        httpTokens: required
        httpPutResponseHopLimit: 2
      rootVolume:
        size: 80
        type: gp3
        encrypted: true
---
apiVersion: bootstrap.cluster.x-k8s.io/v1beta2
kind: KubeadmConfigTemplate
metadata:
  name: topopatch-aws-v2-worker
spec:
  template:
    spec:
      joinConfiguration:
        nodeRegistration:
          name: "{{ ds.meta_data.local_hostname }}"
          kubeletExtraArgs:
          - name: cloud-provider
            value: external
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: AWSMachineTemplate
metadata:
  name: topopatch-aws-v2-worker
spec:
  template:
    spec:
      instanceType: m5.2xlarge
      iamInstanceProfile: nodes.cluster-api-provider-aws.sigs.k8s.io
      sshKeyName: ""
      instanceMetadataOptions:
        httpTokens: required
        httpPutResponseHopLimit: 2
      rootVolume:
        size: 80
        type: gp3
        encrypted: true

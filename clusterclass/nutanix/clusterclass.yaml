# A kubeadm cluster on Nutanix. topopatch defines the variables, clusterConfig and workerConfig.
#
# Changing a template replaces the machines of every Cluster of this class, and most templates must
# then be renamed. To move Clusters one by one, copy the class and change each Cluster's classRef.
apiVersion: cluster.x-k8s.io/v1beta2
kind: ClusterClass
metadata:
  name: topopatch-nutanix-v2
spec:
  infrastructure:
    templateRef:
      apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
      kind: NutanixClusterTemplate
      name: topopatch-nutanix-v2
  controlPlane:
    templateRef:
      apiVersion: controlplane.cluster.x-k8s.io/v1beta2
      kind: KubeadmControlPlaneTemplate
      name: topopatch-nutanix-v2
    machineInfrastructure:
      templateRef:
        apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
        kind: NutanixMachineTemplate
        name: topopatch-nutanix-v2-control-plane
    # No limit on remediation here: the control plane provider already protects etcd's quorum.
    healthCheck:
      checks:
        nodeStartupTimeoutSeconds: 900
        unhealthyNodeConditions:
        - type: Ready
          status: Unknown
          timeoutSeconds: 300
        # Longer, because the nodes of a new cluster are not ready until a CNI is installed.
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
          name: topopatch-nutanix-v2-worker
      infrastructure:
        templateRef:
          apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
          kind: NutanixMachineTemplate
          name: topopatch-nutanix-v2-worker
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
        # A network outage must not delete a whole pool at once. A percentage threshold would
        # round down to zero and leave small pools unrepaired.
        remediation:
          maxInFlight: 1
  patches:
  # Keep this entry last: Cluster API gives validators only the variables of the last patch.
  - name: topopatch
    external:
      discoverVariablesExtension: nutanix-variables-v2.topopatch
      generatePatchesExtension: nutanix-patches-v2.topopatch
      validateTopologyExtension: nutanix-validate-v2.topopatch
      settings:
        pins: "true"
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
kind: NutanixClusterTemplate
metadata:
  name: topopatch-nutanix-v2
spec:
  template:
    # The endpoint, Prism Central and the failure domains all come from clusterConfig.
    spec: {}
---
apiVersion: controlplane.cluster.x-k8s.io/v1beta2
kind: KubeadmControlPlaneTemplate
metadata:
  name: topopatch-nutanix-v2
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
            # Here and below: TLS 1.2 only with forward secrecy and authenticated encryption.
            - name: tls-cipher-suites
              value: TLS_ECDHE_ECDSA_WITH_AES_128_GCM_SHA256,TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256,TLS_ECDHE_ECDSA_WITH_AES_256_GCM_SHA384,TLS_ECDHE_RSA_WITH_AES_256_GCM_SHA384
          controllerManager:
            extraArgs:
            # The Nutanix cloud controller manager gives each node its provider ID and addresses.
            - name: cloud-provider
              value: external
            - name: profiling
              value: "false"
            # The default keeps 12,500 finished Pods in etcd.
            - name: terminated-pod-gc-threshold
              value: "1000"
            - name: tls-cipher-suites
              value: TLS_ECDHE_ECDSA_WITH_AES_128_GCM_SHA256,TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256,TLS_ECDHE_ECDSA_WITH_AES_256_GCM_SHA384,TLS_ECDHE_RSA_WITH_AES_256_GCM_SHA384
          scheduler:
            extraArgs:
            - name: profiling
              value: "false"
            - name: tls-cipher-suites
              value: TLS_ECDHE_ECDSA_WITH_AES_128_GCM_SHA256,TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256,TLS_ECDHE_ECDSA_WITH_AES_256_GCM_SHA384,TLS_ECDHE_RSA_WITH_AES_256_GCM_SHA384
        initConfiguration:
          nodeRegistration:
            kubeletExtraArgs:
            - name: cloud-provider
              value: external
            - name: tls-cipher-suites
              value: TLS_ECDHE_ECDSA_WITH_AES_128_GCM_SHA256,TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256,TLS_ECDHE_ECDSA_WITH_AES_256_GCM_SHA384,TLS_ECDHE_RSA_WITH_AES_256_GCM_SHA384
        joinConfiguration:
          nodeRegistration:
            kubeletExtraArgs:
            - name: cloud-provider
              value: external
            - name: tls-cipher-suites
              value: TLS_ECDHE_ECDSA_WITH_AES_128_GCM_SHA256,TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256,TLS_ECDHE_ECDSA_WITH_AES_256_GCM_SHA384,TLS_ECDHE_RSA_WITH_AES_256_GCM_SHA384
        # A node takes the host name, which must be the Machine's and not one baked into the image.
        preKubeadmCommands:
        - hostnamectl set-hostname "{{ ds.meta_data.hostname }}"
        - echo "127.0.1.1 {{ ds.meta_data.hostname }}" >> /etc/hosts
        files:
        # topopatch fills in the address and port, or drops the file if virtualIP is not set.
        # - With no vip_subnet or vip_interface, kube-vip takes /32 or /128 to suit the address
        #   and the interface of the default route. vip_arp covers IPv6 neighbour discovery too.
        # - kube-vip reaches the local API server as kubernetes:<port>, hence the host alias.
        # - Its metrics have no authentication and would otherwise listen on every address.
        # - The volume type stops the kubelet from making a directory where kubeadm's file belongs.
        - path: /etc/kubernetes/manifests/kube-vip.yaml
          owner: root:root
          permissions: "0600"
          content: |
            apiVersion: v1
            kind: Pod
            metadata:
              name: kube-vip
              namespace: kube-system
            spec:
              hostNetwork: true
              priorityClassName: system-node-critical
              hostAliases:
              - ip: 127.0.0.1
                hostnames:
                - kubernetes
              containers:
              - name: kube-vip
                image: ghcr.io/kube-vip/kube-vip:v1.2.3
                imagePullPolicy: IfNotPresent
                args:
                - manager
                env:
                - name: address
                  value: "{{ .Address }}"
                - name: port
                  value: "{{ .Port }}"
                - name: cp_enable
                  value: "true"
                - name: cp_namespace
                  value: kube-system
                - name: vip_arp
                  value: "true"
                - name: vip_leaderelection
                  value: "true"
                - name: vip_nodename
                  valueFrom:
                    fieldRef:
                      fieldPath: spec.nodeName
                - name: prometheus_server
                  value: 127.0.0.1:2112
                resources:
                  requests:
                    cpu: 25m
                    memory: 64Mi
                securityContext:
                  allowPrivilegeEscalation: false
                  readOnlyRootFilesystem: true
                  capabilities:
                    drop:
                    - ALL
                    add:
                    - NET_ADMIN
                    - NET_RAW
                volumeMounts:
                - name: kubeconfig
                  mountPath: /etc/kubernetes/admin.conf
                  readOnly: true
              volumes:
              - name: kubeconfig
                hostPath:
                  path: /etc/kubernetes/admin.conf
                  type: File
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
kind: NutanixMachineTemplate
metadata:
  name: topopatch-nutanix-v2-control-plane
spec:
  template:
    # The CRD requires these five fields, and machineDetails replaces them all. topopatch refuses
    # a Cluster that leaves the placeholder.
    spec:
      vcpuSockets: 2
      vcpusPerSocket: 1
      memorySize: 4Gi
      systemDiskSize: 40Gi
      image:
        type: name
        name: PLACEHOLDER
---
apiVersion: bootstrap.cluster.x-k8s.io/v1beta2
kind: KubeadmConfigTemplate
metadata:
  name: topopatch-nutanix-v2-worker
spec:
  template:
    spec:
      joinConfiguration:
        nodeRegistration:
          kubeletExtraArgs:
          - name: cloud-provider
            value: external
          - name: tls-cipher-suites
            value: TLS_ECDHE_ECDSA_WITH_AES_128_GCM_SHA256,TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256,TLS_ECDHE_ECDSA_WITH_AES_256_GCM_SHA384,TLS_ECDHE_RSA_WITH_AES_256_GCM_SHA384
      preKubeadmCommands:
      - hostnamectl set-hostname "{{ ds.meta_data.hostname }}"
      - echo "127.0.1.1 {{ ds.meta_data.hostname }}" >> /etc/hosts
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
kind: NutanixMachineTemplate
metadata:
  name: topopatch-nutanix-v2-worker
spec:
  template:
    spec:
      vcpuSockets: 2
      vcpusPerSocket: 1
      memorySize: 4Gi
      systemDiskSize: 40Gi
      image:
        type: name
        name: PLACEHOLDER

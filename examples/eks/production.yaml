# An EKS cluster with limited access, single sign-on, Spot Instances and GPUs, for the class in
# clusterclass/eks/. It needs what cluster.yaml does, and the KMS key and the IAM role named below.
apiVersion: cluster.x-k8s.io/v1beta2
kind: Cluster
metadata:
  name: "${CLUSTER_NAME:=managed-production}"
spec:
  clusterNetwork:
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
      - name: spot
        class: default-worker
        replicas: ${SPOT_MACHINE_COUNT:=2}
        variables:
          overrides:
          # This is merged over workerConfig.
          - name: poolConfig
            value:
              eks:
                spotMarketOptions: {}
              nodeLabels:
                example.com/tier: spot
      - name: gpu
        class: default-worker
        replicas: ${GPU_MACHINE_COUNT:=1}
        variables:
          overrides:
          - name: poolConfig
            value:
              eks:
                instanceType: g6.xlarge
                # This instance type would get the image with the drivers anyway.
                amiType: AmazonLinux2023GPU
              taints:
              - key: nvidia.com/gpu
    variables:
    - name: clusterConfig
      value:
        eks:
          region: "${AWS_REGION:=eu-west-1}"
          endpointAccess:
            # Include the addresses that the management cluster calls from. Nodes use the private endpoint.
            publicCIDRs:
            - "${ALLOWED_CIDR:=203.0.113.0/24}"
          logging:
            apiServer: true
            audit: true
            authenticator: true
          encryptionConfig:
            provider: "${KMS_KEY_ARN:=arn:aws:kms:eu-west-1:123456789012:key/11111111-2222-3333-4444-555555555555}"
          associateOIDCProvider: true
          accessEntries:
          - principalARN: "${ADMIN_ROLE_ARN:=arn:aws:iam::123456789012:role/platform-admin}"
            accessPolicies:
            - policyARN: arn:aws:eks::aws:cluster-access-policy/AmazonEKSClusterAdminPolicy
              accessScope:
                type: cluster
          addons:
          # `aws eks describe-addon-versions` lists the versions.
          - name: eks-pod-identity-agent
            version: "${POD_IDENTITY_AGENT_VERSION:=v1.3.9-eksbuild.3}"
        controlPlane:
          oidc:
            issuerURL: "${OIDC_ISSUER_URL:=https://id.example.com}"
            clientID: "${OIDC_CLIENT_ID:=kubernetes}"
            usernameClaim: email
            groupsClaim: groups
            groupsPrefix: "oidc:"
    - name: workerConfig
      value:
        eks:
          instanceType: "${AWS_NODE_MACHINE_TYPE:=m7i.xlarge}"
        nodeLabels:
          example.com/tier: general
        kubeletExtraArgs:
          allowed-unsafe-sysctls: net.core.somaxconn
        kubeletConfiguration:
          serverTLSBootstrap: true
        kernelModules: [nvme-tcp]
        sysctls:
          net.ipv4.tcp_keepalive_time: "600"
        trustedCAs:
        # Put your own CA here. Nobody has the private key of this example CA.
        - |
          -----BEGIN CERTIFICATE-----
          MIIBlzCCAT2gAwIBAgIUdmEdKvwk4q/JlnR3KBQvoIn1kSMwCgYIKoZIzj0EAwIw
          ITEfMB0GA1UEAwwWRXhhbXBsZSBDQSB3aXRoIG5vIGtleTAeFw0yNzAxMDEwMjE0
          MjFaFw00NjEyMjcwMjE0MjFaMCExHzAdBgNVBAMMFkV4YW1wbGUgQ0Egd2l0aCBu
          byBrZXkwWTATBgcqhkjOPQIBBggqhkjOPQMBBwNCAAQLyJQSf8rdVd6qVqqj1Ne+
          IFJXgWqkRFHmdMulpTYzWz3tNBQupVW3Huznef05qN9o1BKc9V7HcPlmMKKX+LZV
          o1MwUTAdBgNVHQ4EFgQU7Z1JDRnbTNA8zSKQze6vqlH+hsQwHwYDVR0jBBgwFoAU
          7Z1JDRnbTNA8zSKQze6vqlH+hsQwDwYDVR0TAQH/BAUwAwEB/zAKBggqhkjOPQQD
          AgNIADBFAiEAjkBT0VvRYGZnnwrUCf2as5WYWMGyZhXKSwDiXSmrKJACIC9Y+vnD
          I8M2L91ur19Fc8gRQu61gw2zYkpV/xzXoBPI
          -----END CERTIFICATE-----
        files:
        - path: /etc/agent/alert.tmpl
          content: |
            {{ .Node }} is down.
        preKubeadmCommands:
        - mkdir -p /var/lib/agent

- op: replace
  path: /spec/topology/workers/machineDeployments/0/replicas
  value: 6
- op: replace
  path: /spec/topology/variables/1/value/aws/instanceType
  value: m7i.2xlarge
- op: add
  path: /spec/topology/variables/0/value/imageRegistries
  value:
  - url: https://registry.example.com
    credentials:
      secretRef:
        name: prod-registry

# Stands in for the Helm add-on provider's CRD, with no schema.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: helmchartproxies.addons.cluster.x-k8s.io
spec:
  group: addons.cluster.x-k8s.io
  names: {kind: HelmChartProxy, plural: helmchartproxies}
  scope: Namespaced
  versions:
  - name: v1alpha1
    served: true
    storage: true
    schema:
      openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}

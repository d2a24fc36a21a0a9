apiVersion: v2
name: topopatch
description: A Cluster API runtime extension that patches Nutanix, kubeadm and EKS templates
type: application
version: 0.1.0
appVersion: 0.1.0
# matchConditions and unhealthyPodEvictionPolicy are on by default from 1.29.
kubeVersion: ">=1.29.0-0"
keywords: [cluster-api, clusterclass, runtime-extension, nutanix]

//! A Cluster API runtime extension that patches Nutanix, kubeadm and EKS templates.

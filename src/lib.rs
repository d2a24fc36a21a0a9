//! A Cluster API runtime extension that patches Nutanix, kubeadm and EKS templates.

mod finding;
mod hooks;
mod openapi;
mod values;

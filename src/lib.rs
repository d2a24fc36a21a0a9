//! A Cluster API runtime extension that patches Nutanix, kubeadm and EKS templates.

mod finding;
mod gotemplate;
mod hooks;
mod manifest;
mod openapi;
mod values;

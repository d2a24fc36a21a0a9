//! Generators for kubeadm, on any infrastructure.

pub(crate) mod api_server_sans;

//! The clients for the API servers of the management cluster and of workload clusters.

pub(crate) mod access;
pub(crate) mod api;
pub(crate) mod client;
pub(crate) mod failure;
pub(crate) mod kubeconfig;
mod live;
pub(crate) mod watch;
pub(crate) mod workload;

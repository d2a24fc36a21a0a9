//! The client for a management cluster's API server.

pub(crate) mod access;
pub(crate) mod api;
pub(crate) mod client;
pub(crate) mod failure;
pub(crate) mod kubeconfig;
pub(crate) mod watch;

//! `clusterConfig` and `workerConfig`, as Rust types.
//!
//! Each setting is a [`Variable`]: a place in one of the two, and the type found there. A
//! provider's [`Catalog`] assembles its schemas from the variables it uses, so a schema cannot
//! drift from the code that reads it. Doc comments on these types are the descriptions that users
//! see. Names, limits and defaults are CAREN's, so that its Clusters are read unchanged.

pub(crate) mod addons;
pub(crate) mod api_server;
mod audit_policy;
pub(crate) mod aws;
mod builtin;
mod catalog;
mod config;
pub(crate) mod control_plane;
pub(crate) mod docker;
pub(crate) mod etcd;
pub(crate) mod flags;
mod groups;
pub(crate) mod host;
pub(crate) mod kubelet;
pub(crate) mod node;
pub(crate) mod nutanix;
pub(crate) mod pool;
pub(crate) mod registries;
mod secret;
pub(crate) mod secret_keys;
pub(crate) mod sensitive;
mod structural;
mod variable;

pub(crate) use builtin::{BUILTIN, ClusterBuiltin, HolderBuiltin, NetworkBuiltin};
pub(crate) use catalog::{Catalog, INVALID_VARIABLE};
pub(crate) use config::Config;
pub(crate) use secret::{Credentials, FileSource};
pub use variable::{Definition, Variable};
pub(crate) use variable::{Root, Section};

#[cfg(test)]
mod tests;

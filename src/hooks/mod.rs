//! Cluster API's runtime hooks.

pub(crate) mod wire;

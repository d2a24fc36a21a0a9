//! Cluster API's objects and the bodies of its hooks.

pub(crate) mod go_bytes;
pub(crate) mod kind;
pub(crate) mod labels;
pub(crate) mod reader;
pub(crate) mod wire;

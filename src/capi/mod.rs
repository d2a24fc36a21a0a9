//! Cluster API's objects and the bodies of its hooks.
//!
//! Objects stay JSON, so that no field is lost. The views here read them, and are the only code
//! outside the simulator that knows where v1beta1 and v1beta2 of a Cluster or a class differ.

mod class;
mod cluster;
mod go_bytes;
pub(crate) mod kind;
pub(crate) mod labels;
mod object;
pub(crate) mod patch;
pub(crate) mod reader;
pub(crate) mod wire;

pub(crate) use class::ClusterClass;
pub(crate) use cluster::{Cluster, Group, Variables, is_cluster};
pub(crate) use object::Object;

//! The resources that a Cluster needs in addition to its patches. This module does no I/O.

pub(crate) mod addons;
pub(crate) mod plan;
pub(crate) mod secrets;

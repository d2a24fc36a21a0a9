//! What a Cluster needs beside its patches. It does no I/O.

pub(crate) mod addons;
pub(crate) mod plan;
pub(crate) mod secrets;

//! From variables to patches. It is synchronous and does no I/O.

pub(crate) mod etcd;
pub(crate) mod generators;
pub(crate) mod hooks;
pub(crate) mod item;
pub(crate) mod pins;
pub(crate) mod registry;
pub(crate) mod rules;
pub(crate) mod runner;
pub(crate) mod template;
pub(crate) mod variables;

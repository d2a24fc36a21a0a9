//! The clients for other servers: API servers and runtime extensions.

pub(crate) mod extension;
pub(crate) mod fence;
pub(crate) mod https;
pub(crate) mod kubernetes;
pub(crate) mod prism;
pub(crate) mod registry;

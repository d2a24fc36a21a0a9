//! Everything that calls out.

pub(crate) mod extension;
pub(crate) mod fence;
pub(crate) mod https;
pub(crate) mod kubernetes;
pub(crate) mod prism;
pub(crate) mod registry;

//! Everything that calls out.

pub(crate) mod extension;
pub(crate) mod https;
pub(crate) mod kubernetes;

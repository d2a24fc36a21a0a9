//! Utilities that know nothing about Cluster API.

pub(crate) mod diff;
pub(crate) mod finding;
pub(crate) mod gotemplate;
pub(crate) mod json;
pub(crate) mod metrics;
pub(crate) mod openapi;
pub(crate) mod scalars;
pub(crate) mod yaml;

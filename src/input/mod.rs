//! Files in, findings out.

pub(crate) mod files;
pub(crate) mod report;
pub(crate) mod repository;

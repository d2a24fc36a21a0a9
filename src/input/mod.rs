//! Reads input files, and reports findings at their lines.

pub(crate) mod files;
pub(crate) mod report;
pub(crate) mod repository;

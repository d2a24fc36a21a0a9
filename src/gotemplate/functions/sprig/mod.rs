//! Sprig v3.3.0, over the versions of its dependencies that Cluster API v1.14 builds with.
//!
//! Go turns a function's panic into an error, so most `must` functions are plain aliases.

mod semver;

pub use semver::method;

use super::Function;

pub const TABLES: &[&[Function]] = &[semver::FUNCTIONS];

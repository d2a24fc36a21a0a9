//! Sprig v3.3.0, over the versions of its dependencies that Cluster API v1.14 builds with.
//!
//! Go turns a function's panic into an error, so most `must` functions are plain aliases.

mod case;
mod constraint;
mod convert;
mod decimal;
mod dicts;
mod duration;
mod encoding;
mod json;
mod lists;
mod logic;
mod math;
mod paths;
pub mod re2;
mod regex;
mod semver;
mod shorten;
mod strings;
mod url;

#[cfg(test)]
pub use semver::METHODS;
pub use semver::method;

use super::Function;
use crate::base::gotemplate::error::Result;
use crate::base::gotemplate::value::Value;

pub const TABLES: &[&[Function]] = &[
    logic::FUNCTIONS,
    strings::FUNCTIONS,
    convert::FUNCTIONS,
    semver::FUNCTIONS,
    json::FUNCTIONS,
    lists::FUNCTIONS,
    dicts::FUNCTIONS,
    math::FUNCTIONS,
    decimal::FUNCTIONS,
    case::FUNCTIONS,
    shorten::FUNCTIONS,
    regex::FUNCTIONS,
    encoding::FUNCTIONS,
    paths::FUNCTIONS,
    url::FUNCTIONS,
    duration::FUNCTIONS,
];

/// Replaces a failure that sprig swallows with `fallback`. Unsupported features and exceeded limits
/// are never swallowed.
fn forgive(result: Result<Value>, fallback: impl FnOnce() -> Result<Value>) -> Result<Value> {
    match result {
        Err(fault) if fault.is_invalid() => fallback(),
        other => other,
    }
}

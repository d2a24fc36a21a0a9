//! Defaulting and validation against a Kubernetes structural schema.
//!
//! The `jsonschema` crate does the checking. This module adds what Kubernetes does differently:
//! unknown fields are errors, and the string formats are its own.

mod defaults;
mod draft4;
mod formats;
mod violation;

use jsonschema::{Draft, PatternOptions, Validator};
use serde_json::Value;

pub(crate) use violation::Violation;

#[derive(Debug, thiserror::Error)]
#[error("the schema is not valid: {0}")]
pub(crate) struct InvalidSchema(String);

/// A compiled `openAPIV3Schema`.
#[derive(Debug)]
pub(crate) struct Schema {
    source: Value,
    validator: Validator,
}

impl Schema {
    pub(crate) fn new(source: Value) -> Result<Self, InvalidSchema> {
        let options = jsonschema::options()
            .with_draft(Draft::Draft4)
            .with_pattern_options(PatternOptions::regex())
            .should_validate_formats(true);
        let validator = formats::FORMATS
            .iter()
            .fold(options, |options, format| {
                options.with_format(format.name, format.accepts)
            })
            .build(&draft4::convert(source.clone()))
            .map_err(|error| InvalidSchema(error.to_string()))?;
        Ok(Self { source, validator })
    }

    /// Fills in the default of each absent or null field whose parent exists.
    pub(crate) fn apply_defaults(&self, value: &mut Value) {
        defaults::apply(&self.source, value);
    }

    /// Everything that is wrong with `value`. CEL rules are not evaluated.
    pub(crate) fn check(&self, value: &Value) -> Vec<Violation> {
        if self.validator.is_valid(value) {
            return Vec::new();
        }
        self.validator
            .iter_errors(value)
            .flat_map(|error| violation::describe(&error, &self.source, value))
            .collect()
    }
}

#[cfg(test)]
mod tests;

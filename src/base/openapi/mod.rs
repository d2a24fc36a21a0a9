//! Defaulting and validation against a Kubernetes structural schema.
//!
//! The `jsonschema` crate does the checking. This module adds what Kubernetes does differently:
//! unknown fields are errors, and the string formats are its own. CEL is separate, in [`Rules`],
//! because a hook request has passed it already.

mod cel;
mod defaults;
mod definition;
mod draft4;
mod draft7;
mod duration;
mod formats;
mod pattern;
mod prune;
mod unique;
mod violation;
mod walk;

use jsonschema::{Draft, Validator};
use serde_json::Value;

use crate::base::finding::FieldPath;
pub(crate) use cel::{Rules, STACK as CEL_STACK, Skipped, Verdict};
pub(crate) use defaults::Defaults;
pub(crate) use definition::compile_definition;
pub(crate) use draft7::for_editor;
pub(crate) use duration::go_duration;
pub(crate) use violation::{KNOWN_FIELDS, Violation, may_be_credential};
pub(crate) use walk::subschemas;

#[derive(Debug, thiserror::Error)]
#[error("the schema is not valid: {0}")]
pub(crate) struct InvalidSchema(String);

/// A compiled `openAPIV3Schema`.
#[derive(Debug)]
pub(crate) struct Schema {
    source: Value,
    validator: Validator,
    defaults: Defaults,
    /// The parts of `source` that lead to a list whose entries must differ.
    keyed_lists: Option<Value>,
}

impl Schema {
    pub(crate) fn new(source: Value) -> Result<Self, InvalidSchema> {
        let options = jsonschema::options()
            .with_draft(Draft::Draft4)
            .with_keyword(pattern::KEYWORD, pattern::keyword)
            .should_validate_formats(true);
        let validator = formats::FORMATS
            .iter()
            .fold(options, |options, format| {
                options.with_format(format.name, format.accepts)
            })
            .build(&draft4::convert(source.clone()))
            .map_err(|error| InvalidSchema(error.to_string()))?;
        Ok(Self {
            defaults: Defaults::of(&source),
            keyed_lists: unique::outline(&source),
            source,
            validator,
        })
    }

    pub(crate) fn source(&self) -> &Value {
        &self.source
    }

    /// Removes unknown fields, and returns their paths.
    pub(crate) fn prune(&self, value: &mut Value) -> Vec<FieldPath> {
        prune::unknown(&self.source, value)
    }

    /// Removes the nulls that the API server treats as absent fields.
    pub(crate) fn drop_nulls(&self, value: &mut Value) {
        prune::nulls(&self.source, value);
    }

    /// Removes what has the wrong type, so that the rest can be deserialised.
    pub(crate) fn drop_mistyped(&self, value: &mut Value) {
        prune::mistyped(&self.source, value);
    }

    /// Fills in the default of each absent or null field whose parent exists.
    pub(crate) fn apply_defaults(&self, value: &mut Value) {
        self.defaults.apply(value);
    }

    /// Everything that is wrong with `value`. CEL rules are not evaluated.
    pub(crate) fn check(&self, value: &Value) -> Vec<Violation> {
        let mut violations = Vec::new();
        if !self.validator.is_valid(value) {
            let describe = |error| violation::describe(&error, &self.source, value);
            violations.extend(self.validator.iter_errors(value).flat_map(describe));
        }
        if let Some(outline) = &self.keyed_lists {
            violations.extend(unique::check(outline, value));
        }
        violations
    }
}

#[cfg(test)]
mod tests;

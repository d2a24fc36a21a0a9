//! YAML that means what it means to kubectl and Cluster API, which both use `sigs.k8s.io/yaml`.
//!
//! granit-parser parses, and serde-saphyr emits. Go follows most of YAML 1.1 and no deserialiser
//! does, so the type of a scalar and the effect of `<<` are decided here.

mod allowance;
mod error;
mod node;
mod reader;
mod scalar;
#[cfg(test)]
mod tests;

use serde::Serialize;
use serde_json::Value;

pub(super) use allowance::Allowance;
pub(crate) use error::Error;
pub(super) use node::{Node, Repeat};
pub(super) use reader::parse;
pub(super) use scalar::normalise_numbers;

/// How deep mappings and lists may nest.
const MAX_DEPTH: usize = 100;
/// How many keys and values the aliases of a document may repeat.
const MAX_ALIASED_NODES: usize = 100_000;
/// How much text a document may hold once its aliases are expanded.
const MAX_TEXT_BYTES: usize = 64 << 20;

/// Reads the first document of `text`. An empty one is null.
pub(crate) fn value_from_str(text: &str) -> Result<Value, Error> {
    read(text).map(|(value, _)| value)
}

/// As [`value_from_str`], with the first repeated key of each mapping.
pub(super) fn read(text: &str) -> Result<(Value, Vec<Repeat>), Error> {
    let mut repeats = Vec::new();
    let value = parse(text)?.map_or(Ok(Value::Null), |node| node.to_value(text, &mut repeats))?;
    Ok((value, repeats))
}

/// Writes one document that YAML 1.1 and 1.2 readers both read back as `value`.
pub(crate) fn to_string(value: &impl Serialize) -> Result<String, Error> {
    // A folded line is harder to search for and to diff.
    let options = serde_saphyr::ser_options! { folded_wrap_chars: usize::MAX };
    serde_saphyr::to_string_with_options(value, options).map_err(Error::unplaced)
}

/// As [`to_string`], for a stream of documents.
pub(crate) fn to_document(value: &Value) -> Result<String, Error> {
    Ok(format!("---\n{}", to_string(value)?))
}

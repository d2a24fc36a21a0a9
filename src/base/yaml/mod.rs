//! YAML that means what it means to kubectl and Cluster API, which both use `sigs.k8s.io/yaml`.
//!
//! granit-parser parses, and serde-saphyr emits. Go follows most of YAML 1.1 and no deserialiser
//! does, so the type of a scalar and the effect of `<<` are decided here.

mod allowance;
mod error;
mod node;
mod quota;
mod reader;
mod scalar;
#[cfg(test)]
mod tests;

use serde::Serialize;
use serde_json::Value;

pub(crate) use allowance::Allowance;
pub(crate) use error::{Error, Limit};
pub(crate) use node::{Node, Repeat};
pub(crate) use quota::{Count, Quota};
pub(crate) use reader::parse;
pub(crate) use scalar::normalise_numbers;

/// How deep mappings and lists may nest.
const MAX_DEPTH: usize = 100;
/// How many keys and values the aliases of a document may repeat.
const MAX_ALIASED_NODES: usize = 100_000;
/// How much text a document may hold once its aliases are expanded.
const MAX_TEXT_BYTES: usize = 64 << 20;
/// The limit for text that is not a file of manifests. Such text holds at most one object, and no
/// API server accepts an object this large.
const MAX_IN_VALUE: Count = Count {
    nodes: 1_000_000,
    mappings: 100_000,
};

/// Reads the first document of `text`. An empty one is null.
pub(crate) fn value_from_str(text: &str) -> Result<Value, Error> {
    read(text, &Quota::new(MAX_IN_VALUE)).map(|(value, _)| value)
}

/// Like [`value_from_str`], but also returns the first repeated key of each mapping.
pub(crate) fn read(text: &str, quota: &Quota) -> Result<(Value, Vec<Repeat>), Error> {
    let mut repeats = Vec::new();
    let convert = |node: Node| node.into_value(text, &mut repeats);
    let value = parse(text, quota)?.map_or(Ok(Value::Null), convert)?;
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

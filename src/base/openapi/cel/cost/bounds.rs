//! The largest size and number of values that a schema allows. Where the schema sets no limit, the
//! maximum size of a request applies.

use serde_json::Value;

use super::price::{Kind, Operand};
use crate::base::json;

const REQUEST_BYTES: u64 = 3 << 20;
/// The size of a request, minus the quotes or brackets around a value.
const CONTENT_BYTES: u64 = REQUEST_BYTES - 2;
/// Kubernetes sizes a string in bytes, and `maxLength` counts characters.
const BYTES_PER_CHARACTER: u64 = 4;

/// How many values a part of a schema may have, if every list and map above it has a limit.
#[derive(Clone, Copy)]
pub struct Occurrences(Option<u64>);

impl Occurrences {
    pub const ROOT: Self = Self(Some(1));

    /// The occurrences of the items or the values of `collection`.
    pub fn within(self, collection: &Value) -> Self {
        let each = stated_length(collection);
        Self(self.0.zip(each).map(|(all, each)| all.saturating_mul(each)))
    }

    pub fn of(self, schema: &Value) -> u64 {
        let fitting = || shortest_json(schema).map_or(0, |bytes| REQUEST_BYTES / (bytes + 1));
        self.0.unwrap_or_else(fitting)
    }
}

/// The largest value of `schema`. Kubernetes gives numbers, booleans and objects no size.
pub fn largest(schema: &Value) -> Operand {
    let characters = schema["maxLength"].as_u64();
    let bytes = characters.map(|count| count.saturating_mul(BYTES_PER_CHARACTER));
    let length = |element: &Value, punctuation: u64| {
        let fitting = || Some(CONTENT_BYTES / (shortest_json(element)? + punctuation));
        stated_length(schema).or_else(fitting).unwrap_or(0)
    };
    let (kind, size) = match (json::text(&schema["type"]), json::text(&schema["format"])) {
        _ if is_int_or_string(schema) => (Kind::Unknown, bytes.unwrap_or(CONTENT_BYTES)),
        ("array", _) => (Kind::List, length(&schema["items"], 1)),
        ("object", _) => (Kind::Map, length(&schema["additionalProperties"], 6)),
        ("string", "byte") => (Kind::Text, characters.unwrap_or(CONTENT_BYTES)),
        ("string", "date") => (Kind::Scalar, 12),
        ("string", "date-time" | "duration") => (Kind::Scalar, 32),
        ("string", _) => {
            let options = json::items(&schema["enum"]).iter();
            let longest = options.map(|option| json::text(option).len() as u64).max();
            (Kind::Text, bytes.or(longest).unwrap_or(CONTENT_BYTES))
        }
        ("boolean" | "integer" | "number", _) => (Kind::Scalar, 0),
        _ => (Kind::Unknown, 0),
    };
    Operand { kind, size }
}

fn stated_length(collection: &Value) -> Option<u64> {
    if collection["type"] == "array" {
        return collection["maxItems"].as_u64();
    }
    collection.get("additionalProperties")?;
    collection["maxProperties"].as_u64()
}

/// The size in bytes of the shortest JSON value. `None` for a schema without a type, whose values
/// no rule can see.
fn shortest_json(schema: &Value) -> Option<u64> {
    match (json::text(&schema["type"]), json::text(&schema["format"])) {
        _ if is_int_or_string(schema) => Some(1),
        ("integer" | "number", _) => Some(1),
        ("boolean", _) => Some(4),
        ("string", "duration") => Some(3),
        ("string", "date") => Some(12),
        ("string", "date-time") => Some(21),
        ("string" | "array", _) => Some(2),
        ("object", _) => {
            let required = json::items(&schema["required"]);
            let properties = schema["properties"].as_object().into_iter().flatten();
            let written = properties.filter(|(name, property)| {
                required.iter().any(|listed| listed == *name) && property.get("default").is_none()
            });
            // Each has two quotes, a colon and a comma.
            let bytes = written.filter_map(|(name, property)| {
                Some(name.len() as u64 + 4 + shortest_json(property)?)
            });
            Some(2 + bytes.sum::<u64>())
        }
        _ => None,
    }
}

fn is_int_or_string(schema: &Value) -> bool {
    schema["x-kubernetes-int-or-string"] == true
}

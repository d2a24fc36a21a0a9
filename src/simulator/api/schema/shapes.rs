//! A small vocabulary for writing structural schemas.

use serde_json::{Map, Value, json};

use crate::base::json;

/// The fields of an object. A name that ends in `!` is required.
pub type Fields = Vec<(&'static str, Value)>;

pub fn object(fields: impl IntoIterator<Item = (&'static str, Value)>) -> Value {
    let mut required = Vec::new();
    let mut properties = Map::new();
    for (name, schema) in fields {
        required.extend(name.strip_suffix('!'));
        properties.insert(name.trim_end_matches('!').to_owned(), schema);
    }
    let schema = json!({"type": "object", "properties": properties});
    if required.is_empty() {
        schema
    } else {
        with(schema, "required", required)
    }
}

pub fn with(mut schema: Value, keyword: &str, value: impl Into<Value>) -> Value {
    *json::entry(&mut schema, keyword) = value.into();
    schema
}

/// Forbids an empty object or list.
pub fn filled(schema: Value) -> Value {
    let is_list = schema["type"] == "array";
    with(
        schema,
        if is_list { "minItems" } else { "minProperties" },
        1,
    )
}

pub fn list(most: u32, items: Value) -> Value {
    with(json!({"type": "array", "maxItems": most}), "items", items)
}

/// A list in which no two entries agree in all of `keys`.
pub fn keyed(most: u32, keys: &[&str], items: Value) -> Value {
    with(list(most, items), "x-kubernetes-list-map-keys", keys)
}

pub fn string() -> Value {
    json!({"type": "string"})
}

/// A string that is not empty.
pub fn text(longest: u32) -> Value {
    json!({"type": "string", "minLength": 1, "maxLength": longest})
}

pub fn matching(longest: u32, pattern: &str) -> Value {
    with(text(longest), "pattern", format!("^{pattern}$"))
}

pub fn formatted(format: &str) -> Value {
    with(string(), "format", format)
}

pub fn one_of(values: &[&str]) -> Value {
    with(string(), "enum", values)
}

pub fn string_map() -> Value {
    json!({"type": "object", "additionalProperties": string()})
}

pub fn boolean() -> Value {
    json!({"type": "boolean"})
}

pub fn int32() -> Value {
    json!({"type": "integer", "format": "int32"})
}

pub fn int_or_string() -> Value {
    json!({"x-kubernetes-int-or-string": true, "format": "int32"})
}

pub fn anything() -> Value {
    json!({"x-kubernetes-preserve-unknown-fields": true})
}

//! Removes from a value whatever its schema does not allow.

use serde_json::{Map, Value};

use super::walk::{self, Step, field_schema};
use crate::base::finding::FieldPath;

pub fn unknown(schema: &Value, value: &mut Value) -> Vec<FieldPath> {
    let is_unknown = |schema: &Value, name: &str| {
        schema["type"] == "object"
            && schema["x-kubernetes-preserve-unknown-fields"] != true
            && field_schema(schema, name).is_none()
    };
    let mut paths = Vec::new();
    let mut collect = |schema: &Value, value: &Value, steps: &[Step]| {
        let names = value.as_object().into_iter().flat_map(Map::keys);
        let names = names.filter(|name| is_unknown(schema, name));
        paths.extend(names.map(|name| walk::path(steps).key(name)));
    };
    walk::visit(schema, value, &mut Vec::new(), &mut collect);
    if !paths.is_empty() {
        retain(schema, value, &|schema, name, _| !is_unknown(schema, name));
    }
    paths
}

/// A null stays if the schema allows it, or will replace it with a default.
pub fn nulls(schema: &Value, value: &mut Value) {
    let allows_null = |own: &Value| own["nullable"] == true || own.get("default").is_some();
    retain(schema, value, &|schema, name, field| {
        !field.is_null() || field_schema(schema, name).is_none_or(allows_null)
    });
}

/// A mistyped item is made empty instead, so that the items after it keep their indices.
pub fn mistyped(schema: &Value, value: &mut Value) {
    match value {
        Value::Object(fields) => fields.retain(|name, field| {
            field_schema(schema, name).is_none_or(|own| {
                mistyped(own, field);
                has_type(own, field)
            })
        }),
        Value::Array(items) => {
            let own = &schema["items"];
            for item in items {
                if has_type(own, item) {
                    mistyped(own, item);
                } else if own["type"] == "string" {
                    *item = "".into();
                } else {
                    *item = Map::new().into();
                }
            }
        }
        _ => {}
    }
}

fn has_type(schema: &Value, value: &Value) -> bool {
    match schema["type"].as_str() {
        Some("object") => value.is_object(),
        Some("array") => value.is_array(),
        Some("string") => value.is_string(),
        Some("integer") => value.is_i64(),
        Some("number") => value.is_number(),
        Some("boolean") => value.is_boolean(),
        _ => true,
    }
}

/// Keeps the fields, at any depth, that `keep` accepts given their object's schema.
fn retain(schema: &Value, value: &mut Value, keep: &impl Fn(&Value, &str, &Value) -> bool) {
    match value {
        Value::Object(fields) => fields.retain(|name, field| {
            if let Some(own) = field_schema(schema, name) {
                retain(own, field, keep);
            }
            keep(schema, name, field)
        }),
        Value::Array(items) => {
            for item in items {
                retain(&schema["items"], item, keep);
            }
        }
        _ => {}
    }
}

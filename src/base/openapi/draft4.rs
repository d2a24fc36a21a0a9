//! Translates a structural schema into the JSON Schema (draft 4) that accepts the same values.

use itertools::Itertools;
use serde_json::{Map, Value, json};

use super::{formats, pattern};

pub(super) fn convert(mut schema: Value) -> Value {
    rewrite(&mut schema);
    schema
}

fn rewrite(schema: &mut Value) {
    let keeps_unknown = schema["x-kubernetes-preserve-unknown-fields"] == true;
    let int_or_string = schema["x-kubernetes-int-or-string"] == true;
    let is_resource = schema["x-kubernetes-embedded-resource"] == true;
    let nullable = schema["nullable"] == true;
    let Value::Object(node) = schema else { return };

    if node.get("type").is_some_and(|kind| kind == "object") && !keeps_unknown {
        node.entry("additionalProperties").or_insert(json!(false));
        // Without `properties` the validator does not say which field is unknown.
        node.entry("properties").or_insert(json!({}));
    }
    if is_resource && let Some(Value::Object(properties)) = node.get_mut("properties") {
        for name in ["apiVersion", "kind", "metadata"] {
            properties.insert(name.into(), json!({}));
        }
    }
    if int_or_string {
        node.insert("type".into(), json!(["integer", "string"]));
    }
    if nullable && let Some(kind @ Value::String(_)) = node.get_mut("type") {
        *kind = json!([kind.take(), "null"]);
    }
    // Kubernetes ignores a format that it does not know, even if JSON Schema defines it.
    if let Some(Value::String(format)) = node.remove("format") {
        if let Some(known) = formats::find(&format) {
            node.insert("format".into(), known.name.into());
        } else if format == "int32" {
            node.entry("minimum").or_insert(i32::MIN.into());
            node.entry("maximum").or_insert(i32::MAX.into());
        }
    }
    if let Some(source) = node.remove("pattern") {
        node.insert(pattern::KEYWORD.into(), source);
    }

    rewrite_children(node, rewrite);
}

pub(super) fn rewrite_children(node: &mut Map<String, Value>, rewrite: fn(&mut Value)) {
    // Draft 4 wants these lists neither empty nor with repeats.
    for keyword in ["required", "enum"] {
        if let Some(Value::Array(entries)) = node.remove(keyword)
            && !entries.is_empty()
        {
            node.insert(keyword.into(), entries.into_iter().unique().collect());
        }
    }

    for (keyword, child) in node {
        match (keyword.as_str(), child) {
            ("properties", Value::Object(properties)) => properties.values_mut().for_each(rewrite),
            ("allOf" | "anyOf" | "oneOf", Value::Array(list)) => list.iter_mut().for_each(rewrite),
            ("items" | "additionalProperties" | "not", child) => rewrite(child),
            _ => {}
        }
    }
}

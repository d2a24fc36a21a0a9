//! Turns what `schemars` derives into a schema that Cluster API accepts.
//!
//! Cluster API drops keywords that it does not know, and fails on a list in `type`. The rewriters
//! in `kube` leave `nullable`, `title` and unsigned formats behind.

use schemars::generate::SchemaSettings;
use schemars::transform::{RecursiveTransform, Transform};
use schemars::{Schema, SchemaGenerator};
use serde_json::{Value, json};

use crate::base::json;

/// Marks an optional field with the first version of our handlers that has it.
const SINCE: &str = "x-since";

/// Returns the schema for the given `version` of our handlers.
pub(super) fn generate(schema: fn(&mut SchemaGenerator) -> Schema, version: u32) -> Value {
    let settings = SchemaSettings::draft07().with(|settings| settings.inline_subschemas = true);
    let mut schema = schema(&mut settings.into_generator());
    RecursiveTransform(restrict).transform(&mut schema);
    let drop_later_fields = |schema: &mut Schema| {
        if let Some(Value::Object(fields)) = schema.get_mut("properties") {
            fields.retain(|_, field| {
                let since = json::take(field, SINCE).and_then(|since| since.as_u64());
                since.is_none_or(|since| since <= version.into())
            });
        }
    };
    RecursiveTransform(drop_later_fields).transform(&mut schema);
    schema.to_value()
}

fn restrict(schema: &mut Schema) {
    let Some(node) = schema.as_object_mut() else {
        return;
    };
    // An `Option` may be left out, but may not be null.
    if let Some(kind) = node.get_mut("type")
        && let Some(first) = kind.get(0)
    {
        *kind = first.clone();
    }
    if let Some(Value::Array(options)) = node.get_mut("enum") {
        options.retain(|option| !option.is_null());
    }
    if let Some(Value::String(format)) = node.get_mut("format") {
        match format.as_str() {
            "uint8" | "uint16" => "int32".clone_into(format),
            "uint32" | "uint64" => "int64".clone_into(format),
            _ => {}
        }
    }
    // Cluster API writes defaults into the Cluster, where the empty value of `#[serde(default)]`
    // would be noise.
    if node
        .get("default")
        .is_some_and(|default| *default == json!([]) || default == "")
    {
        node.remove("default");
    }
    if let Some(Value::String(description)) = node.get_mut("description") {
        *description = description.split_whitespace().collect::<Vec<_>>().join(" ");
    }
    // A field with a default is not optional in Rust, since defaults come before parsing.
    if let Some(Value::Array(mut required)) = node.remove("required") {
        let default = |name: &Value| node.get("properties")?.get(name.as_str()?)?.get("default");
        required.retain(|name| default(name).is_none());
        if !required.is_empty() {
            node.insert("required".into(), required.into());
        }
    }
}

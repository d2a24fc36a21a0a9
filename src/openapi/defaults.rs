//! Schema defaults, applied as the API server applies them.

use serde_json::Value;

pub(super) fn apply(schema: &Value, value: &mut Value) {
    if value.is_null()
        && schema["nullable"] != true
        && let Some(default) = schema.get("default")
    {
        value.clone_from(default);
    }
    match value {
        Value::Object(fields) => {
            let properties = &schema["properties"];
            for (name, property) in properties.as_object().into_iter().flatten() {
                if let Some(default) = property.get("default")
                    && !fields.contains_key(name)
                {
                    fields.insert(name.clone(), default.clone());
                }
            }
            for (name, field) in fields {
                let property = properties.get(name);
                if let Some(schema) = property.or_else(|| schema.get("additionalProperties")) {
                    apply(schema, field);
                }
            }
        }
        Value::Array(items) => {
            for item in items {
                apply(&schema["items"], item);
            }
        }
        _ => {}
    }
}

//! Schema defaults, applied as the API server applies them.

use std::collections::BTreeMap;

use serde_json::Value;

/// The parts of a schema that have a default in or below them. Most of a schema has none, and so
/// most of a value need not be visited.
#[derive(Debug, Default)]
pub(crate) struct Defaults {
    own: Option<Value>,
    is_nullable: bool,
    properties: BTreeMap<String, Self>,
    other_properties: Option<Box<Self>>,
    items: Option<Box<Self>>,
}

impl Defaults {
    pub(crate) fn of(schema: &Value) -> Self {
        let below = |key| {
            let defaults = Self::of(schema.get(key)?);
            (!defaults.is_empty()).then(|| Box::new(defaults))
        };
        let other_properties = below("additionalProperties");
        let declared = schema["properties"].as_object().into_iter().flatten();
        let properties = declared.map(|(name, schema)| (name.clone(), Self::of(schema)));
        Self {
            own: schema.get("default").cloned(),
            is_nullable: schema["nullable"] == true,
            // A property with no default is still listed, so that it is not mistaken for an
            // additional property.
            properties: properties
                .filter(|(_, defaults)| !defaults.is_empty() || other_properties.is_some())
                .collect(),
            other_properties,
            items: below("items"),
        }
    }

    fn is_empty(&self) -> bool {
        self.own.is_none()
            && self.properties.is_empty()
            && self.other_properties.is_none()
            && self.items.is_none()
    }

    pub(crate) fn apply(&self, value: &mut Value) {
        if value.is_null()
            && !self.is_nullable
            && let Some(default) = &self.own
        {
            value.clone_from(default);
        }
        match (value, &self.items) {
            (Value::Object(fields), _) => {
                for (name, property) in &self.properties {
                    if let Some(default) = &property.own
                        && !fields.contains_key(name)
                    {
                        fields.insert(name.clone(), default.clone());
                    }
                }
                for (name, field) in fields {
                    let declared = self.properties.get(name);
                    if let Some(defaults) = declared.or(self.other_properties.as_deref()) {
                        defaults.apply(field);
                    }
                }
            }
            (Value::Array(items), Some(defaults)) => {
                for item in items {
                    defaults.apply(item);
                }
            }
            _ => {}
        }
    }
}

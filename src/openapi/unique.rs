//! Lists that Kubernetes treats as sets or as maps, in which no entry may repeat.

use std::collections::HashSet;

use serde_json::Value;

use super::Violation;
use super::walk::{self, subschemas};

const KEYS: &str = "x-kubernetes-list-map-keys";

pub fn is_declared(schema: &Value) -> bool {
    is_keyed(schema) || subschemas(schema).any(|(_, child)| is_declared(child))
}

fn is_keyed(schema: &Value) -> bool {
    schema.get(KEYS).is_some() || schema["x-kubernetes-list-type"] == "set"
}

pub fn check(schema: &Value, value: &Value) -> Vec<Violation> {
    let mut violations = Vec::new();
    walk::visit(
        schema,
        value,
        &mut Vec::new(),
        &mut |schema, value, steps| {
            let Some(items) = value.as_array().filter(|_| is_keyed(schema)) else {
                return;
            };
            let keys = schema[KEYS].as_array().into_iter().flatten();
            let keys: Vec<_> = keys.filter_map(Value::as_str).collect();
            let mut seen = HashSet::new();
            for (index, item) in items.iter().enumerate() {
                let identity = match keys.as_slice() {
                    [] => vec![item],
                    keys => keys.iter().map(|key| &item[key]).collect(),
                };
                if !seen.insert(identity) {
                    let entry = walk::path(steps).index(index);
                    violations.push(match keys.first() {
                        None => Violation::new(entry, "repeats an earlier entry"),
                        Some(key) => {
                            let message =
                                format!("an earlier entry has the same {}", keys.join(" and "));
                            Violation::new(entry.key(*key), message)
                        }
                    });
                }
            }
        },
    );
    violations
}

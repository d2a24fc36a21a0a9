//! Lists that Kubernetes treats as sets or as maps, in which no entry may repeat.

use std::collections::HashSet;

use crate::base::json;
use serde_json::{Map, Value};

use super::{Violation, walk};

const KEYS: &str = "x-kubernetes-list-map-keys";
const TYPE: &str = "x-kubernetes-list-type";
const OTHERS: &str = "additionalProperties";

/// `schema` without the properties that lead to no such list, so that [`check`] visits little.
pub fn outline(schema: &Value) -> Option<Value> {
    let mut kept = Map::new();
    if is_keyed(schema) {
        kept.extend(
            [KEYS, TYPE]
                .into_iter()
                .filter_map(|key| Some((key.to_owned(), schema.get(key)?.clone()))),
        );
    }
    for key in ["items", OTHERS] {
        kept.extend(
            schema
                .get(key)
                .and_then(outline)
                .map(|child| (key.to_owned(), child)),
        );
    }
    // A property with no such list is still listed, so that it is not mistaken for an additional
    // property.
    let placeholder = kept.contains_key(OTHERS).then_some(Value::Null);
    let declared = schema["properties"].as_object().into_iter().flatten();
    let properties: Map<_, _> = declared
        .filter_map(|(name, child)| Some((name.clone(), outline(child).or(placeholder.clone())?)))
        .collect();
    if !properties.is_empty() {
        kept.insert("properties".to_owned(), properties.into());
    }
    (!kept.is_empty()).then_some(kept.into())
}

fn is_keyed(schema: &Value) -> bool {
    schema.get(KEYS).is_some() || schema[TYPE] == "set"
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
            let keys = json::items(&schema[KEYS]).iter();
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

//! `poolConfig`, which is merged over `workerConfig` so that a pool can change just a few fields.

use serde_json::Value;

use crate::base::finding::{FieldPath, Owner, Segment};

pub(crate) const POOL_CONFIG: &str = "poolConfig";
pub(crate) const DESCRIPTION: &str = "Settings that are merged over `workerConfig`, usually in \
    one pool's override. It has the same fields as `workerConfig`, but none is required and none \
    has a default. Maps are merged, and lists are replaced.";

/// The key of an object, and two sets of its fields that exclude each other.
const ALTERNATIVES: [(&str, [&[&str]; 2]); 7] = [
    ("machineDetails", [&["image"], &["imageLookup"]]),
    ("image", IDENTIFIER),
    ("cluster", IDENTIFIER),
    ("project", IDENTIFIER),
    ("ami", [&["id"], &["lookup"]]),
    ("eks", [&["ami"], &["amiType"]]),
    (
        "kubeletConfiguration",
        [
            &["automaticReservations"],
            &["evictionHard", "kubeReserved", "systemReserved"],
        ],
    ),
];
const IDENTIFIER: [&[&str]; 2] = [&["name"], &["uuid"]];

/// The two values that a merged `workerConfig` came from.
pub(crate) struct Layers {
    /// Who set `workerConfig`, and its value.
    pub(super) below: (Owner, Value),
    /// Who set `poolConfig`, and its value.
    pub(super) above: (Owner, Value),
}

impl Layers {
    /// Whether `field` comes from `poolConfig`. If neither layer has the field, it belongs to the
    /// layer that has more of its path.
    pub(super) fn is_above(&self, field: &FieldPath) -> bool {
        let (above, passes_list) = reach(&self.above.1, field);
        passes_list || (above > 0 && above >= reach(&self.below.1, field).0)
    }
}

/// How many steps of `field` lead to something in `value`, and whether one leads to a list.
fn reach(mut value: &Value, field: &FieldPath) -> (usize, bool) {
    let mut depth = 0;
    for step in field.segments() {
        let Segment::Key(key) = step else { break };
        let Some(inner) = value.get(key) else { break };
        (value, depth) = (inner, depth + 1);
    }
    (depth, value.is_array())
}

/// The schema of `poolConfig`, from that of `workerConfig`.
pub(super) fn schema(mut of_workers: Value) -> Value {
    loosen(&mut of_workers);
    of_workers["description"] = DESCRIPTION.into();
    of_workers
}

/// Removes constraints that only the merged value can meet. The CEL rules are evaluated on the
/// merged value instead.
fn loosen(schema: &mut Value) {
    let Value::Object(keywords) = schema else {
        return;
    };
    for keyword in ["default", "required", "x-kubernetes-validations"] {
        keywords.remove(keyword);
    }
    for (keyword, inner) in keywords {
        match (keyword.as_str(), inner) {
            ("properties", Value::Object(fields)) => fields.values_mut().for_each(loosen),
            ("items" | "additionalProperties", inner) => loosen(inner),
            _ => {}
        }
    }
}

/// Merges `above` into `below`, which is the value of `key`.
pub(crate) fn merge(key: &str, below: &mut Value, above: &Value) {
    let (Some(own), Some(more)) = (below.as_object_mut(), above.as_object()) else {
        return below.clone_from(above);
    };
    let alternatives = ALTERNATIVES.iter().filter(|(object, _)| *object == key);
    for (chosen, dropped) in alternatives.flat_map(|(_, [a, b])| [(a, b), (b, a)]) {
        if chosen.iter().any(|field| more.contains_key(*field)) {
            own.retain(|field, _| !dropped.contains(&field.as_str()));
        }
    }
    for (key, value) in more.iter().filter(|(_, value)| !value.is_null()) {
        merge(key, own.entry(key).or_insert(Value::Null), value);
    }
}

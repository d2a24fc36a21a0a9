//! What the engine is given, free of any one transport.

use std::collections::BTreeMap;

use serde_json::Value;

pub(crate) struct Input {
    pub(crate) settings: BTreeMap<String, String>,
    /// The Cluster's variables by name, `builtin` among them.
    pub(crate) variables: Vec<(String, Value)>,
    pub(crate) items: Vec<InputItem>,
}

pub(crate) struct InputItem {
    pub(crate) holder: Holder,
    /// The whole template.
    pub(crate) object: Value,
    /// The holder's overrides, and its part of `builtin`.
    pub(crate) variables: Vec<(String, Value)>,
}

/// The object, and the field in it, that refers to a template.
pub(crate) struct Holder {
    pub(crate) kind: String,
    pub(crate) namespace: String,
    pub(crate) name: String,
    pub(crate) field_path: String,
}

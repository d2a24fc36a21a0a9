//! What the engine is given, free of any one transport.
//!
//! It borrows, so that the copies of one template or override can all be the same value.

use std::collections::BTreeMap;

use serde_json::Value;

pub(crate) struct Input<'a> {
    pub(crate) settings: &'a BTreeMap<String, String>,
    /// The Cluster's variables by name, `builtin` among them.
    pub(crate) variables: Vec<(&'a str, &'a Value)>,
    pub(crate) items: Vec<InputItem<'a>>,
}

pub(crate) struct InputItem<'a> {
    pub(crate) holder: Holder<'a>,
    pub(crate) object: Object<'a>,
    /// The holder's overrides, and its part of `builtin`.
    pub(crate) variables: Vec<(&'a str, &'a Value)>,
}

/// The object, and the field in it, that refers to a template.
pub(crate) struct Holder<'a> {
    pub(crate) kind: &'a str,
    pub(crate) namespace: &'a str,
    pub(crate) name: &'a str,
    pub(crate) field_path: &'a str,
}

/// All that the engine reads of a template. What it lacks is null.
pub(crate) struct Object<'a> {
    pub(crate) api_version: &'a Value,
    pub(crate) kind: &'a Value,
    pub(crate) namespace: &'a Value,
    pub(crate) name: &'a Value,
    pub(crate) spec: &'a Value,
}

impl<'a> From<&'a Value> for Object<'a> {
    fn from(object: &'a Value) -> Self {
        Self {
            api_version: &object["apiVersion"],
            kind: &object["kind"],
            namespace: &object["metadata"]["namespace"],
            name: &object["metadata"]["name"],
            spec: &object["spec"],
        }
    }
}

//! The engine's input, independent of the transport.
//!
//! The types borrow their values, so that all copies of a template or an override can share one
//! value.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;

use serde_json::Value;

use crate::base::finding::Owner;
use crate::engine::variables::{Catalog, Config, Root};

pub(crate) struct Input<'a> {
    pub(crate) settings: &'a BTreeMap<String, String>,
    /// The Cluster's variables by name, `builtin` among them.
    pub(crate) variables: Vec<(&'a str, &'a Value)>,
    pub(crate) items: Vec<InputItem<'a>>,
    /// What earlier calls about the same Cluster have parsed.
    pub(crate) parsed: Option<&'a Parsed>,
}

impl Input<'_> {
    /// Whether the caller is the offline simulation of Cluster API, so that no response is sent.
    pub(super) fn is_in_process(&self) -> bool {
        self.parsed.is_some()
    }
}

/// The parsed variables of one Cluster. Offline, three calls in a row get the same variables.
#[derive(Default)]
pub(crate) struct Parsed(RefCell<Vec<(*const Catalog, Rc<Config>)>>);

impl Parsed {
    pub(super) fn get_or_parse(
        &self,
        catalog: &Catalog,
        root: Root,
        owner: &Owner,
        given: &Value,
    ) -> Rc<Config> {
        let mut all = self.0.borrow_mut();
        let known = all.iter().find(|(by, config)| {
            std::ptr::eq(*by, catalog)
                && config.root == root
                && config.set_by == *owner
                && config.value == *given
        });
        if let Some((_, config)) = known {
            return Rc::clone(config);
        }
        let config = Rc::new(catalog.parse(root, owner.clone(), given.clone()));
        all.push((catalog, Rc::clone(&config)));
        config
    }
}

pub(crate) struct InputItem<'a> {
    pub(crate) holder: Holder<'a>,
    pub(crate) object: Object<'a>,
    /// The overrides of the control plane or pool, and its part of `builtin`.
    pub(crate) variables: Vec<(&'a str, &'a Value)>,
}

/// The object, and the field in it, that refers to a template.
pub(crate) struct Holder<'a> {
    pub(crate) kind: &'a str,
    pub(crate) namespace: &'a str,
    pub(crate) name: &'a str,
    pub(crate) field_path: &'a str,
}

/// The parts of a template that the engine reads. A missing part is null.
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

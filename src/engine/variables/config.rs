//! One parsed value of `clusterConfig` or `workerConfig`.

use std::rc::Rc;

use serde_json::Value;

use super::pool::{Layers, POOL_CONFIG};
use super::variable::Parsed;
use super::{Root, Section, Variable};
use crate::base::finding::{FieldPath, Finding, Owner, Place};
use crate::base::json;

pub(super) struct Entry {
    pub(super) section: Section,
    pub(super) path: &'static str,
    pub(super) parsed: Parsed,
}

/// The Cluster's value of a root variable, or one override of it.
pub(crate) struct Config {
    pub(crate) root: Root,
    pub(crate) set_by: Owner,
    /// The value as it was given, with defaults filled in.
    pub(crate) value: Value,
    pub(crate) faults: Vec<Finding>,
    pub(super) entries: Vec<Entry>,
    /// Present if `value` is `poolConfig` merged over `workerConfig`.
    pub(super) layers: Option<Layers>,
}

impl Config {
    pub(crate) fn get<T: 'static>(&self, section: Section, path: &str) -> Option<&T> {
        self.entry(section, path)?.parsed.downcast_ref()
    }

    /// The value of a variable that stands directly in `clusterConfig`.
    pub(crate) fn cluster_value<T: 'static>(&self, variable: &Variable<T>) -> Option<&T> {
        self.get(Section::Cluster, variable.definition.path)
    }

    /// `kubeProxy.mode`, whose type differs between providers. It is empty if it is not set.
    pub(crate) fn kube_proxy_mode(&self) -> &str {
        json::text_at(&self.value, "kubeProxy.mode")
    }

    /// Whether this is a `clusterConfig` that the control plane may get.
    pub(crate) fn configures_control_plane(&self) -> bool {
        self.root == Root::Cluster && !matches!(self.set_by, Owner::Pool { .. })
    }

    /// The control plane's override comes after the Cluster's value, and replaces it.
    pub(crate) fn of_control_plane(configs: &[Rc<Self>]) -> Option<&Rc<Self>> {
        configs.iter().rfind(|c| c.configures_control_plane())
    }

    pub(crate) fn has(&self, section: Section, path: &str) -> bool {
        self.entry(section, path).is_some()
    }

    /// The section and path of each variable that is set and valid.
    pub(crate) fn variables(&self) -> impl Iterator<Item = (Section, &'static str)> {
        self.entries.iter().map(|entry| (entry.section, entry.path))
    }

    pub(crate) fn place(&self, field: FieldPath) -> Place {
        let (set_by, name) = self.source(&field);
        Place::Variable {
            set_by: set_by.clone(),
            name: name.to_owned(),
            field,
        }
    }

    /// Returns who sets `field`, and the name of the variable that sets it.
    pub(crate) fn source(&self, field: &FieldPath) -> (&Owner, &'static str) {
        match &self.layers {
            Some(layers) if layers.is_above(field) => (&layers.above.0, POOL_CONFIG),
            Some(layers) => (&layers.below.0, self.root.name()),
            None => (&self.set_by, self.root.name()),
        }
    }

    fn entry(&self, section: Section, path: &str) -> Option<&Entry> {
        let mut entries = self.entries.iter();
        entries.find(|entry| entry.section == section && entry.path == path)
    }
}

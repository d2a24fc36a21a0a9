//! The Cluster that a plan is for.

use std::rc::Rc;

use serde::Deserialize;
use serde_json::Value;

use super::write::is_owned_by;
use crate::base::finding::{Code, FieldPath, Finding, Owner, Place};
use crate::base::json::{items, text};
use crate::capi::labels::CLUSTER_NAME_LABEL;
use crate::engine::item::{Base, Cluster};
use crate::engine::runner::Engine;
use crate::engine::variables::{ClusterBuiltin, Config, PAUSED, Root};
use crate::resources::secrets::MOVE_LABEL;

pub(super) const NAME_TAKEN: Code = Code::error(
    "name-taken",
    "topopatch must make an object whose name one of yours has. It never overwrites that, and \
     never gives it an owner with which it would be deleted.",
);

/// A Cluster, in v1beta1 or v1beta2, with its variables parsed.
pub(crate) struct Subject<'a> {
    pub(super) object: &'a Value,
    pub(super) provider: Base,
    handler_version: u32,
    pub(crate) cluster: ClusterBuiltin,
    /// The Cluster's values, then the control plane's overrides, then each pool's.
    pub(crate) configs: Vec<Rc<Config>>,
}

impl<'a> Subject<'a> {
    pub(crate) fn new(engine: &Engine, object: &'a Value) -> Self {
        let metadata = &object["metadata"];
        let cluster = ClusterBuiltin {
            name: text(&metadata["name"]).to_owned(),
            namespace: text(&metadata["namespace"]).to_owned(),
            metadata: Deserialize::deserialize(metadata).unwrap_or_default(),
            ..ClusterBuiltin::default()
        };
        let topology = &object["spec"]["topology"];
        let overrides =
            Owner::groups(topology).map(|(owner, entry)| (owner, &entry["variables"]["overrides"]));
        let lists = std::iter::once((Owner::Cluster, &topology["variables"])).chain(overrides);
        // No Secret is named in `workerConfig`.
        let configs = lists.filter_map(|(owner, list)| {
            let variable = items(list)
                .iter()
                .find(|v| v["name"] == Root::Cluster.name())?;
            Some(Rc::new(engine.parse(
                Root::Cluster,
                owner,
                variable["value"].clone(),
            )))
        });
        Self {
            object,
            provider: engine.provider().base,
            handler_version: engine.provider().version,
            cluster,
            configs: configs.collect(),
        }
    }

    /// Whether Cluster API's convention, or `clusterctl move`, asks controllers to keep off.
    pub(super) fn is_paused(&self) -> bool {
        self.object["spec"]["paused"] == true || self.annotation(PAUSED).is_some()
    }

    /// A faulty variable reads as unset, and what it asks for would be taken away. The patches
    /// refuse such a Cluster, and say why.
    pub(super) fn is_faulty(&self) -> bool {
        self.configs.iter().any(|config| !config.faults.is_empty())
    }

    /// The Cluster as a generator sees it.
    pub(super) fn for_generators(&self) -> Rc<Cluster> {
        Rc::new(Cluster {
            provider: self.provider,
            handler_version: self.handler_version,
            builtin: self.cluster.clone(),
            infrastructure: None,
        })
    }

    /// Whether topopatch made `object`. Labels outlast a restore, as owners do not. CAREN sets the
    /// same ones.
    pub(super) fn has_our_labels(&self, object: &Value) -> bool {
        let labels = &object["metadata"]["labels"];
        labels[CLUSTER_NAME_LABEL] == self.cluster.name && labels.get(MOVE_LABEL).is_some()
    }

    /// A finding unless topopatch may change `object`.
    pub(super) fn claim(&self, object: &Value) -> Result<(), Finding> {
        if self.has_our_labels(object) || is_owned_by(object, self.object) {
            return Ok(());
        }
        Err(self.name_taken(text(&object["kind"]), name_of(object)))
    }

    pub(super) fn name_taken(&self, kind: &str, name: &str) -> Finding {
        let message = "is not topopatch's, which needs the name";
        let finding = NAME_TAKEN.at(self.place(kind, name), message);
        finding.help("give yours another name, or delete it")
    }

    pub(super) fn annotation(&self, key: &str) -> Option<&str> {
        let annotations = &self.cluster.metadata.annotations;
        annotations.get(key).map(String::as_str)
    }

    /// An object in the Cluster's namespace, as the place of a finding.
    pub(super) fn place(&self, kind: &str, name: &str) -> Place {
        Place::Object {
            id: self.cluster.object(kind, name),
            field: FieldPath::default(),
        }
    }
}

pub(super) fn name_of(object: &Value) -> &str {
    text(&object["metadata"]["name"])
}

pub(super) fn is_deleting(object: &Value) -> bool {
    !object["metadata"]["deletionTimestamp"].is_null()
}

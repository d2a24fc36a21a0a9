//! The Cluster that a plan is for.

use std::rc::Rc;

use k8s_openapi::jiff::Timestamp;
use serde::Deserialize;
use serde_json::Value;

use super::write::is_owned_by;
use crate::base::finding::{Code, FieldPath, Finding, Place};
use crate::base::json::text;
use crate::base::scalars::fingerprint;
use crate::capi;
use crate::capi::labels::CLUSTER_NAME_LABEL;
use crate::engine::item::{Base, Cluster, Declared};
use crate::engine::runner::Engine;
use crate::engine::variables::{ClusterBuiltin, Config, Root};
use crate::resources::addons::charts::Autoscaler;
use crate::resources::addons::{self, Addon};
use crate::resources::secrets::MOVE_LABEL;

pub(super) const NAME_TAKEN: Code = Code::error(
    "name-taken",
    "topopatch needs to create an object, but one of your objects already has that name. \
     topopatch never overwrites your object, and never adds an owner reference that would get it \
     deleted.",
);

/// A Cluster, in v1beta1 or v1beta2, with its variables parsed.
pub(crate) struct Subject<'a> {
    pub(crate) object: &'a Value,
    pub(crate) provider: Base,
    handler_version: u32,
    /// The add-ons that the Cluster's handlers can install.
    pub(super) addons: Vec<&'static Addon>,
    pub(crate) cluster: ClusterBuiltin,
    /// The Cluster's values, then the control plane's overrides, then each pool's.
    pub(crate) configs: Vec<Rc<Config>>,
    /// The host and the port of its API server, once Cluster API has made its objects.
    pub(crate) endpoint: Option<(String, u64)>,
    /// Whether the plan is only printed. Objects that it reads may then be missing from the input.
    pub(crate) is_offline: bool,
    pub(crate) now: Timestamp,
    pub(crate) autoscaler: Autoscaler,
}

impl<'a> Subject<'a> {
    pub(crate) fn new(engine: &Engine, object: &'a Value) -> Self {
        let cluster = ClusterBuiltin {
            name: capi::Object(object).name().to_owned(),
            namespace: capi::Object(object).namespace().to_owned(),
            metadata: Deserialize::deserialize(&object["metadata"]).unwrap_or_default(),
            ..ClusterBuiltin::default()
        };
        // From `workerConfig`, a plan needs only the Secrets of files, which it finds without
        // parsing.
        let configs = capi::Cluster(object)
            .variable_lists()
            .filter_map(|(owner, list)| {
                let value = list.get(Root::Cluster.name())?;
                Some(Rc::new(engine.parse(Root::Cluster, owner, value.clone())))
            });
        Self {
            object,
            provider: engine.provider().base,
            addons: addons::of(engine.provider()),
            handler_version: engine.provider().version,
            cluster,
            configs: configs.collect(),
            endpoint: endpoint(object).filter(|_| capi::Cluster(object).has_objects()),
            is_offline: false,
            now: Timestamp::UNIX_EPOCH,
            autoscaler: Autoscaler::default(),
        }
    }

    /// Adds what only the controller knows.
    pub(crate) fn in_loop(self, now: Timestamp, autoscaler: &Autoscaler) -> Self {
        let autoscaler = autoscaler.clone();
        Self {
            now,
            autoscaler,
            ..self
        }
    }

    /// Prepares the subject for an offline run, given its rendered `objects`. A manifest and the
    /// `kubectl get` output of the same Cluster must give the same plan, so the endpoint is known
    /// only if the rendered infrastructure cluster has it.
    pub(crate) fn offline(self, objects: &[Value]) -> Self {
        let kind = &self.object["spec"]["infrastructureRef"]["kind"];
        let infrastructure = objects.iter().find(|object| object["kind"] == *kind);
        Self {
            endpoint: infrastructure.and_then(endpoint),
            is_offline: true,
            ..self
        }
    }

    /// A short id that differs for each Cluster of a management cluster. It is part of stored
    /// names.
    pub(crate) fn id(&self) -> String {
        fingerprint(format!("{}/{}", self.cluster.namespace, self.cluster.name).as_bytes())
    }

    /// The same as `Item::since`.
    pub(crate) fn since(&self, version: u32) -> bool {
        self.provider.version >= version
    }

    /// Whether Cluster API's convention, or `clusterctl move`, asks controllers to leave the
    /// Cluster alone.
    pub(super) fn is_paused(&self) -> bool {
        capi::Cluster(self.object).has_any_pause()
    }

    /// Whether a variable is faulty. Such a variable reads as unset, so acting on it would remove
    /// what it asks for. The patches refuse such a Cluster, and say why.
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
            declared: Declared::default(),
        })
    }

    /// Whether topopatch created `object`. Labels survive a restore, but owner references do not.
    /// CAREN sets the same labels.
    pub(super) fn has_our_labels(&self, object: &Value) -> bool {
        let object = capi::Object(object);
        object.label(CLUSTER_NAME_LABEL) == Some(&self.cluster.name)
            && object.label(MOVE_LABEL).is_some()
    }

    /// A finding unless topopatch may change `object`.
    pub(super) fn claim(&self, object: &Value) -> Result<(), Finding> {
        if self.has_our_labels(object) || is_owned_by(object, self.object) {
            return Ok(());
        }
        Err(self.name_taken(text(&object["kind"]), capi::Object(object).name()))
    }

    pub(super) fn name_taken(&self, kind: &str, name: &str) -> Finding {
        let message =
            "was not created by topopatch, but topopatch needs its name for an object of its own";
        let finding = NAME_TAKEN.of_field(self.place(kind, name), message);
        finding.help("rename your object, or delete it")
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

fn endpoint(object: &Value) -> Option<(String, u64)> {
    let endpoint = &object["spec"]["controlPlaneEndpoint"];
    let (host, port) = (text(&endpoint["host"]), endpoint["port"].as_u64()?);
    (!host.is_empty() && port != 0).then(|| (host.to_owned(), port))
}

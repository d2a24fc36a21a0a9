//! How an add-on reaches a cluster: a Secret, a ConfigMap, and a ClusterResourceSet that lists
//! both.
//!
//! The three are planned together or not at all. A ClusterResourceSet skips a resource that is
//! missing, so the add-on would otherwise arrive without its credentials.

use serde_json::{Value, json};

use super::write::is_owned_by;
use super::{Observed, Subject};
use crate::base::json::text;
use crate::capi::kind::Kind;
use crate::capi::labels::OWN_NAME_LABEL;
use crate::resources::addons::{Addon, Payload};
use crate::resources::secrets::{self, DesiredSecret};

/// The Secret, and then the ConfigMap and the set.
pub(super) fn objects(
    subject: &Subject,
    addon: &Addon,
    payload: Payload,
) -> (DesiredSecret, [Value; 2]) {
    let [_, (_, config_map), (_, secret)] = names(subject, addon);
    let config_map = json!({
        "apiVersion": "v1",
        "kind": "ConfigMap",
        "metadata": secrets::metadata(&subject.cluster, &config_map),
        "data": payload.manifests,
    });
    let secret = DesiredSecret::resource_set(secret, payload.secret, payload.redacted_secret);
    (secret, [config_map, set(subject, addon)])
}

/// The ClusterResourceSet for an existing Secret and ConfigMap, for when new ones cannot be built.
pub(super) fn set_of_delivered(
    subject: &Subject,
    addon: &Addon,
    observed: &Observed,
) -> Option<Value> {
    let [_, resources @ ..] = names(subject, addon);
    let is_ours = |(kind, name): &(Kind, String)| {
        let object = observed.get(*kind, name);
        object.is_some_and(|object| is_owned_by(object, subject.object))
    };
    resources.iter().all(is_ours).then(|| set(subject, addon))
}

/// The kinds and names of an add-on's objects, in the order in which they are deleted.
pub(super) fn names(subject: &Subject, addon: &Addon) -> [(Kind, String); 3] {
    let name = format!("{}-{}", subject.cluster.name, addon.name);
    [
        (Kind::RESOURCE_SET, name.clone()),
        (Kind::CONFIG_MAP, name.clone()),
        (Kind::SECRET, name + "-credentials"),
    ]
}

fn set(subject: &Subject, addon: &Addon) -> Value {
    let [(_, set), (_, config_map), (_, secret)] = names(subject, addon);
    let resources = [(Kind::SECRET, &*secret), (Kind::CONFIG_MAP, &*config_map)];
    resource_set(subject, &set, "Reconcile", &resources)
}

/// A ClusterResourceSet that selects only this Cluster.
pub(super) fn resource_set(
    subject: &Subject,
    name: &str,
    strategy: &str,
    resources: &[(Kind, &str)],
) -> Value {
    let resources = resources
        .iter()
        .map(|(kind, name)| json!({"kind": kind.name, "name": name}));
    json!({
        // Cluster API moved both groups to v1beta2 in one release.
        "apiVersion": format!("addons.{}", text(&subject.object["apiVersion"])),
        "kind": Kind::RESOURCE_SET.name,
        "metadata": secrets::metadata(&subject.cluster, name),
        "spec": {
            "strategy": strategy,
            "clusterSelector": {"matchLabels": {OWN_NAME_LABEL: subject.cluster.name}},
            "resources": resources.collect::<Value>(),
        },
    })
}

//! The labels and annotations that Cluster API puts on what it creates.

use serde_json::Value;

use super::Plan;
use crate::base::json;
use crate::capi::labels::{
    CLONED_FROM_NAME, CLUSTER_NAME_LABEL, DEPLOYMENT_NAME, OWNED, POOL_NAME,
};
use crate::simulator::api::{Metadata, Reference, Role};

const CLONED_KIND: &str = "cluster.x-k8s.io/cloned-from-groupkind";

/// The keys under `metadata` that no patch can change.
pub const PROTECTED: [(&str, &[&str]); 2] = [
    (
        "labels",
        &[CLUSTER_NAME_LABEL, OWNED, DEPLOYMENT_NAME, POOL_NAME],
    ),
    ("annotations", &[CLONED_FROM_NAME, CLONED_KIND]),
];

pub fn of_cluster(name: &str) -> Metadata {
    let labels = [(CLUSTER_NAME_LABEL, name), (OWNED, "")];
    Metadata {
        labels: labels.map(|(key, value)| (key.into(), value.into())).into(),
        ..Metadata::default()
    }
}

/// The label that tells a pool's objects from the rest.
pub fn of_pool(plan: &Plan) -> Option<(String, String)> {
    let key = match plan.group.entry.role {
        Role::MachineDeployment => DEPLOYMENT_NAME,
        Role::MachinePool => POOL_NAME,
        Role::Infrastructure | Role::ControlPlane => return None,
    };
    Some((key.to_owned(), plan.group.entry.topology.name.clone()))
}

/// The labels of everything in a unit.
pub fn of_unit(plan: &Plan) -> Metadata {
    let mut metadata = of_cluster(&plan.cluster.name);
    metadata.labels.extend(of_pool(plan));
    metadata
}

pub fn of_clone(plan: &Plan, template: &Reference) -> Metadata {
    let (group, _) = json::group_version(&template.api_version);
    let origin = [
        (CLONED_FROM_NAME.to_owned(), template.name.clone()),
        (CLONED_KIND.to_owned(), format!("{}.{group}", template.kind)),
    ];
    Metadata {
        annotations: origin.into(),
        ..of_unit(plan)
    }
}

/// Writes labels and annotations over those in the `metadata` of `holder`.
pub fn add(holder: &mut Value, metadata: Metadata) {
    for (map, entries) in [
        ("labels", metadata.labels),
        ("annotations", metadata.annotations),
    ] {
        for (key, value) in entries {
            let map = json::entry(json::entry(holder, "metadata"), map);
            *json::entry(map, &key) = value.into();
        }
    }
}

//! The variable `builtin`, through which patches learn of the Cluster and of each unit.

use serde_json::{Value, json};

use super::Plan;
use crate::base::json;
use crate::capi::Cluster;

/// The uid of a Cluster that has not been created.
pub const NO_UID: &str = "00000000-0000-0000-0000-000000000000";

pub fn of_cluster(cluster: &Value) -> Value {
    let (namespace, name) = Cluster(cluster).class().unwrap_or_default();
    let mut builtin = describe(cluster);
    let uid = cluster["metadata"]["uid"].as_str().unwrap_or(NO_UID);
    json::set(&mut builtin, "uid", uid);
    let topology = json!({
        "class": name,
        "classNamespace": namespace,
        "classRef": {"name": name, "namespace": namespace},
    });
    json::set(&mut builtin, "topology", topology);
    for (to, from) in [
        ("namespace", "metadata.namespace"),
        ("topology.version", "spec.topology.version"),
        ("network.serviceDomain", "spec.clusterNetwork.serviceDomain"),
        (
            "network.services",
            "spec.clusterNetwork.services.cidrBlocks",
        ),
        ("network.pods", "spec.clusterNetwork.pods.cidrBlocks"),
    ] {
        json::set_some(&mut builtin, to, json::get(cluster, from).cloned());
    }
    json!({"cluster": builtin})
}

/// Builds the unit's part of `builtin`. `object` is the unit's main object, and `names` holds the
/// fields that only its role has.
pub fn of_unit(plan: &Plan, object: &Value, names: &[(&str, &str)]) -> Value {
    let mut builtin = describe(object);
    json::set(&mut builtin, "version", plan.version.as_str());
    json::set_some(&mut builtin, "replicas", plan.group.machines.replicas);
    for (field, name) in names {
        json::set(&mut builtin, field, *name);
    }
    Value::from_iter([(plan.group.entry.role.key(), builtin)])
}

fn describe(object: &Value) -> Value {
    let mut builtin = json!({"name": object["metadata"]["name"]});
    for field in ["metadata.labels", "metadata.annotations"] {
        json::set_some(&mut builtin, field, json::get(object, field).cloned());
    }
    builtin
}

//! A manifest that is laid over a stored Cluster.

use serde_json::{Value, json};

use super::{dump, verdicts};
use crate::support::{PLAIN_CLASS as CLASS, PLAIN_CLUSTER as CLUSTER, edited, with_variables};

fn entry(manager: &str, operation: &str, spec: &Value) -> Value {
    json!({"manager": manager, "operation": operation, "apiVersion": "cluster.x-k8s.io/v1beta2", "fieldsV1": {"f:spec": spec}})
}

fn pool(name: &str) -> Value {
    let fields = json!({".": {}, "f:name": {}, "f:class": {}, "f:replicas": {}});
    json!({"f:topology": {"f:workers": {"f:machineDeployments": {format!(r#"k:{{"name":"{name}"}}"#): fields}}}})
}

/// The applier owns the pool `a` and `own`. `other` owns the pool `b`.
fn stored(applier: &str, own: &Value, other: &str) -> String {
    let mut fields = json!({"f:topology": {"f:classRef": {"f:name": {}}, "f:version": {}}});
    json_patch::merge(&mut fields, &pool("a"));
    json_patch::merge(&mut fields, own);
    let entries = json!([
        entry(applier, "Apply", &fields),
        entry(other, "Apply", &pool("b"))
    ]);
    let cluster = with_variables(CLUSTER, "[{name: size, value: large}]");
    dump(&cluster, |objects| {
        objects[0]["metadata"]["managedFields"] = entries;
    })
}

#[test]
fn a_server_side_apply_removes_only_what_its_manager_owned() {
    let manifest = edited(CLUSTER, "      - {name: b,", "#");
    let size = json!({"f:topology": {"f:variables": {r#"k:{"name":"size"}"#: {".": {}, "f:name": {}, "f:value": {}}}}});
    for (live, expected) in [
        (stored("kustomize-controller", &json!({}), "portal"), ""),
        (
            stored("kustomize-controller", &size, "portal"),
            "a replaced 2, b replaced 4",
        ),
        (
            stored("kustomize-controller", &json!({}), "kubectl"),
            "b deleted 4",
        ),
        (stored("argocd-controller", &json!({}), "kubectl"), ""),
    ] {
        assert_eq!(verdicts(&[CLASS, &live], &[&manifest]), expected);
    }
}

#[test]
fn a_pause_of_unknown_origin_counts_as_lifted() {
    let live = dump(CLUSTER, |objects| {
        objects[0]["spec"]["paused"] = true.into();
    });
    assert!(verdicts(&[CLASS, &live], &[CLUSTER]).contains("b replaced 4"));
}

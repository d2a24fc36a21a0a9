//! What helps the author of a class: its schema, and golden cases that assert one thing.

use std::fs;

use serde_json::json;

use crate::support::{Folder, NUTANIX_CLASS, PLAIN_CLASS, PLAIN_CLUSTER, with_variables};

fn sized(size: &str) -> String {
    with_variables(PLAIN_CLUSTER, &format!("[{{name: size, value: {size}}}]"))
}

#[test]
fn the_schema_of_a_class_checks_its_own_variables_and_ours() {
    let folder = Folder::with(PLAIN_CLASS, NUTANIX_CLASS);
    let schema = folder.check("schema").exits(0, &[]).json();
    let accepts = |name: &str, value| {
        let topology = json!({"classRef": {"name": "a"}, "version": "v1.34.0", "variables": [{"name": name, "value": value}]});
        let cluster = json!({"apiVersion": "cluster.x-k8s.io/v1beta2", "kind": "Cluster", "spec": {"topology": topology}});
        jsonschema::is_valid(&schema, &cluster)
    };
    assert!(accepts("size", json!("large")) && !accepts("size", json!([])));
    assert!(accepts("workerConfig", json!({})) && !accepts("workerConfig", json!({"taint": 1})));
    folder.write("cluster.yaml", PLAIN_CLUSTER);
    folder
        .run("schema -f cluster.yaml")
        .exits(2, &["no ClusterClass"]);
}

#[test]
fn a_case_asserts_a_few_fields() {
    let folder = Folder::with(PLAIN_CLASS, &sized("large"));
    let expect = |text: &str| {
        folder.write("cluster.yaml.expected-fields", text);
        folder.run("test --update")
    };
    expect("Cluster:\n  spec.topology.variables[size].value: large\n  spec.paused: null\n")
        .exits(0, &[]);
    assert!(!folder.path().join("cluster.yaml.expected-objects").exists());
    for (text, fault) in [
        (
            "Cluster: {'spec.topology.variables[0].value': small}",
            "+ \"large\"",
        ),
        ("Cluster: {spec.topolgy: 1}", "+ (absent)"),
        (
            "Clutser: {spec.paused: null}",
            "no rendered object is called",
        ),
        ("Cluster: {}", "must map each object"),
        ("", "must map each object"),
        ("Cluster: [", "cannot be read"),
    ] {
        let ran = expect(text).exits(1, &[]);
        assert!(ran.stdout.contains(fault), "{ran:?}");
    }
}

#[test]
fn a_case_asserts_the_verdicts_on_a_change() {
    let folder = Folder::with(PLAIN_CLASS, &sized("large"));
    folder.write("cluster.yaml.before", &sized("tiny"));
    folder.run("test").exits(1, &[]);
    folder.run("test --update").exits(0, &[]);
    let verdicts =
        fs::read_to_string(folder.path().join("cluster.yaml.expected-verdicts")).unwrap();
    assert!(verdicts.contains(": replaced\n"), "{verdicts}");
    folder.run("test").exits(0, &[]);
    folder.write("cluster.yaml.before", &sized("large"));
    let ran = folder.run("test").exits(1, &[]);
    assert!(ran.stdout.contains("+ no change"), "{ran:?}");
    fs::remove_file(folder.path().join("cluster.yaml.before")).unwrap();
    folder.run("test").exits(1, &[]);
}

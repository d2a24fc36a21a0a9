//! The schema for editors, judged by a JSON Schema validator.

use serde_json::{Value, json};

use crate::support::{Folder, NUTANIX_CLASS, NUTANIX_CLUSTER};

#[test]
fn accepts_the_example_and_finds_what_is_wrong_in_it() {
    let folder = Folder::with(NUTANIX_CLASS, NUTANIX_CLUSTER);
    let schema = folder.run("schema nutanix").exits(0, &[]).json();
    let validator = jsonschema::draft7::new(&schema).unwrap();
    let faults = |document: &Value| -> Vec<_> {
        validator
            .iter_errors(document)
            .map(|error| error.instance_path().to_string())
            .collect()
    };
    let cluster = folder.check("render --env -o json").object("Cluster");
    assert_eq!(faults(&cluster), [""; 0]);
    assert_eq!(
        faults(&json!({"apiVersion": "v1", "kind": "Secret", "data": {}})),
        [""; 0]
    );

    let pool = "/spec/topology/workers/machineDeployments/0";
    let overrides = json!({"overrides": [{"name": "theirs", "value": 1}, {"name": "workerConfig", "value": {"taints": 1}}]});
    let cases = [
        ("/spec/topology", "class", json!("v1beta1 only"), ""),
        ("/spec/topology/variables/0/value", "misspelt", json!(1), ""),
        (
            pool,
            "variables",
            overrides,
            "/variables/overrides/1/value/taints",
        ),
    ];
    for (parent, key, value, below) in cases {
        let mut broken = cluster.clone();
        broken.pointer_mut(parent).unwrap()[key] = value;
        assert_eq!(faults(&broken), [format!("{parent}{below}")]);
    }
}

#[test]
fn an_unknown_provider_gets_the_list() {
    Folder::with("", "")
        .run("schema nutanx")
        .exits(2, &["nutanix"]);
}

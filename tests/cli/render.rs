//! What `render` prints, and where.

use std::process::Stdio;

use serde_json::{Value, json};

use crate::support::{CLASS, CLUSTER, Folder, NUTANIX_CLASS, NUTANIX_CLUSTER, Ran, edited};

#[test]
fn prints_the_same_objects_as_yaml_and_as_json() {
    let folder = Folder::with(CLASS, CLUSTER);
    let (yaml, json) = (
        folder.check("render").exits(0, &[]),
        folder.check("render -o json"),
    );
    let documents: Vec<Value> = serde_saphyr::from_str_multiple(&yaml.stdout).unwrap();
    assert_eq!(json.json()["items"], json!(documents));
    assert_eq!(
        json.object("ExampleCluster")["spec"],
        json!({"region": "north"})
    );
    assert_eq!(yaml.stderr, "");
}

#[test]
fn renders_the_shipped_example_to_equal_bytes() {
    let folder = Folder::with(NUTANIX_CLASS, NUTANIX_CLUSTER);
    let render = || folder.check("render --env -o json").exits(0, &[]);
    let first = render();
    assert_eq!(
        first.object("NutanixCluster")["spec"]["controlPlaneEndpoint"]["host"],
        "192.0.2.10"
    );
    assert_eq!(first.stdout, render().stdout);
}

#[test]
fn prints_no_object_if_any_cluster_has_an_error() {
    let broken = edited(&edited(CLUSTER, "racks: 2", "racks: two"), "edge", "other");
    let ran = Folder::with(CLASS, &format!("{CLUSTER}---\n{broken}")).check("render");
    assert_eq!(ran.exits(1, &["cluster.yaml:29:9"]).stdout, "");
}

#[test]
fn a_warning_stops_nothing_unless_warnings_are_denied() {
    let folder = Folder::with(
        CLASS,
        &format!("{CLUSTER}    - {{name: unread, value: x}}\n"),
    );
    let warned = folder
        .check("render")
        .exits(0, &["warning[unused-variable]"]);
    assert!(warned.stdout.contains("region: north"));
    assert_eq!(
        folder
            .check("render --deny-warnings")
            .exits(1, &["--deny-warnings"])
            .stdout,
        ""
    );
}

#[test]
fn a_closed_pipe_is_quiet() {
    let folder = Folder::with(CLASS, CLUSTER);
    for arguments in [
        "render -f .",
        "validate -o json -f .",
        "schema nutanix",
        "completions bash",
    ] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let ran = Ran::of(folder.command(arguments).stdout(Stdio::from(writer)));
        assert_eq!(ran.exits(0, &[]).stderr, "");
    }
}

#[test]
fn checks_the_result_against_the_crds() {
    let schema = json!({"type": "object", "properties": {"spec": {"type": "object", "properties": {"zone": {"type": "string"}}}}});
    let crd = json!({
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": "exampleclusters.example.com", "labels": {"cluster.x-k8s.io/v1beta2": "v1"}},
        "spec": {
            "group": "example.com",
            "names": {"kind": "ExampleCluster"},
            "versions": [{"name": "v1", "served": true, "schema": {"openAPIV3Schema": schema}}],
        },
    });
    let folder = Folder::with(CLASS, CLUSTER);
    folder.write("crds/example.json", &crd.to_string());
    folder
        .check("render --crds crds")
        .exits(1, &["crd-refusal", "region", "class.yaml:"]);
    folder
        .check("render --crds class.yaml")
        .exits(2, &["--crds holds no CustomResourceDefinition"]);
}

#[test]
fn completions_know_the_flags() {
    let folder = Folder::with(CLASS, CLUSTER);
    for shell in ["bash", "zsh", "fish"] {
        let script = folder
            .run(&format!("completions {shell}"))
            .exits(0, &[])
            .stdout;
        assert!(script.contains("deny-warnings"));
        assert!(!script.contains("grpc-worker"));
    }
}

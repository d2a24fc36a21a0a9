//! Upgrades over several minor versions.

use serde_json::json;

use super::{diff, verdicts};
use crate::support::{PLAIN_CLASS as CLASS, PLAIN_CLUSTER as CLUSTER, edited};

fn at(version: &str) -> String {
    edited(CLUSTER, "v1.30.1", version)
}

#[test]
fn the_control_plane_takes_every_step_and_workers_every_third() {
    for (version, expected) in [
        (
            "v1.31.1",
            "controlPlane replaced 3, a replaced 2, b replaced 4",
        ),
        (
            "v1.33.1",
            "controlPlane replaced 9, a replaced 2, b replaced 4",
        ),
        (
            "v1.35.1",
            "controlPlane replaced 15, a replaced 4, b replaced 8",
        ),
    ] {
        assert_eq!(
            verdicts(&[CLASS, CLUSTER], &[&at(version)]),
            format!("cluster updated 0, {expected}")
        );
    }
    let json = diff(&[CLASS, CLUSTER], &[&at("v1.34.1")], "-o json").json();
    let parts = &json["clusters"][0]["parts"];
    assert_eq!(
        parts[2]["steps"],
        json!(["v1.31.2", "v1.32.1", "v1.33.1", "v1.34.1"])
    );
    assert_eq!(parts[3]["steps"], json!(["v1.33.1", "v1.34.1"]));
}

#[test]
fn a_step_that_would_boot_another_versions_image_is_reported() {
    let run = |old: &str, new: &str| {
        let [old, new] =
            [old, new].map(|image| edited(CLASS, "image: base", &format!("image: {image}")));
        diff(&[&old, CLUSTER], &[&new, &at("v1.32.1")], "--deny-warnings")
    };
    let fault = "the step to v1.31.2 would boot the image of v1.32.1";
    run("kube-v1.30.1", "kube-v1.32.1").exits(1, &[fault, "the control plane"]);
    run("ami-0123", "ami-4567").exits(1, &[fault]);
    run("base", "base").exits(0, &[]);

    let patch = "  patches:\n  - {name: image, definitions: [{selector: {apiVersion: infrastructure.example.com/v1, kind: HostTemplate, \
        matchResources: {controlPlane: true}}, jsonPatches: [{op: add, path: /spec/template/spec/image, \
        valueFrom: {template: 'kube-{{ .builtin.controlPlane.version }}'}}]}]}\n";
    let by_version = edited(CLASS, "  patches:\n", patch);
    diff(
        &[&by_version, CLUSTER],
        &[&at("v1.32.1")],
        "--deny-warnings",
    )
    .exits(0, &[]);
}

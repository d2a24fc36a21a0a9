//! `validate --previous`. The rules themselves have fixtures in `tests/fixtures/admission/`.

use crate::support::{Folder, NUTANIX_CLASS, NUTANIX_CLUSTER, edited};

const VALIDATE: &str = "validate --env --previous old.yaml";

fn change(old: &str, new: &str) -> Folder {
    let folder = Folder::with(NUTANIX_CLASS, new);
    folder.write("old.yaml", old);
    folder
}

fn moved() -> String {
    edited(NUTANIX_CLUSTER, "192.0.2.10", "192.0.2.11")
}

/// The example as `kubectl get` prints it, with `spec` added to its own.
fn dump(spec: &str) -> String {
    let stored = format!("\n  namespace: team\n  uid: \"1\"\nspec:\n{spec}");
    edited(NUTANIX_CLUSTER, "\nspec:\n", &stored)
}

#[test]
fn a_breaking_change_is_refused_at_its_line() {
    let folder = change(NUTANIX_CLUSTER, &moved());
    folder.check("validate --env").exits(0, &[]);
    let parts = [
        "error[endpoint-changed]",
        "192.0.2.10:6443 cannot change to 192.0.2.11:6443",
        "cluster.yaml:",
        "controlPlaneEndpoint:",
    ];
    folder.check(VALIDATE).exits(1, &parts);
}

#[test]
fn a_new_cluster_and_the_faults_of_the_old_state_are_not_reported() {
    let other = edited(
        NUTANIX_CLUSTER,
        "  name: \"${CLUSTER_NAME:=demo}\"",
        "  name: other",
    );
    let too_small = edited(NUTANIX_CLUSTER, "16Gi", "1Gi");
    for (old, new) in [(&*other, &*moved()), (&*too_small, NUTANIX_CLUSTER)] {
        let ran = change(old, new).check(&format!("{VALIDATE} --allow schema-not-checked"));
        assert_eq!(ran.exits(0, &[]).stderr, "");
    }
}

#[test]
fn an_upgrade_with_the_old_image_is_a_warning() {
    let upgraded = edited(NUTANIX_CLUSTER, "VERSION:=v1.34.3", "VERSION:=v1.34.4");
    let folder = change(NUTANIX_CLUSTER, &upgraded);
    folder.check(VALIDATE).exits(0, &["[image-not-upgraded]"]);
}

#[test]
fn a_dump_says_whether_the_endpoint_is_in_use() {
    let serving = dump("  controlPlaneEndpoint: {host: 192.0.2.10, port: 6443}\n");
    let run = |old: &str, new: &str| change(old, new).check(VALIDATE);
    run(&serving, NUTANIX_CLUSTER).exits(0, &[]);
    run(&serving, &moved()).exits(1, &["[endpoint-changed]"]);
    run(&dump(""), &moved()).exits(0, &[]);
}

#[test]
fn a_previous_class_alone_is_compared_for_every_cluster() {
    let setting = "\n        clusterConfiguration:\n";
    let with_folder = format!("{setting}          certificatesDir: /etc/pki/kubernetes\n");
    let folder = change(
        &edited(NUTANIX_CLASS, setting, &with_folder),
        NUTANIX_CLUSTER,
    );
    let parts = ["[immutable-field]", "certificatesDir cannot be removed"];
    folder.check(VALIDATE).exits(1, &parts);
}

#[test]
fn a_wrong_path_cannot_pass() {
    let folder = change("{apiVersion: v1, kind: ConfigMap}", NUTANIX_CLUSTER);
    let parts = ["--previous holds no Cluster"];
    folder.check(VALIDATE).exits(2, &parts);
    let missing = folder.check("validate --env --previous none.yaml");
    missing.exits(2, &["[unreadable-file]", "none.yaml"]);
}

#[test]
fn a_cluster_that_gains_a_namespace_is_paired_unless_it_is_a_copy() {
    let placed = edited(
        &moved(),
        "\nmetadata:\n",
        "\nmetadata:\n  namespace: team\n",
    );
    (change(NUTANIX_CLUSTER, &placed).check(VALIDATE)).exits(1, &["[endpoint-changed]"]);
    let both = format!("{NUTANIX_CLUSTER}\n---\n{placed}");
    change(NUTANIX_CLUSTER, &both).check(VALIDATE).exits(0, &[]);
}

//! What the kubeadm providers would refuse, and where a user is sent to mend it.

use crate::support::{Folder, NUTANIX_CLASS, edited};

const CLUSTER: &str = include_str!("../../examples/diff/before/cluster.yaml");
const DIFF: &str = "diff -f class.yaml --from old.yaml --to cluster.yaml";

fn change(class: &str, from: &str, to: &str) -> Folder {
    let folder = Folder::with(class, &edited(CLUSTER, from, to));
    folder.write("old.yaml", CLUSTER);
    folder
}

#[test]
fn a_second_file_at_one_path_is_blamed_on_its_patch() {
    let patch = "  patches:
  - name: again
    definitions:
    - selector:
        apiVersion: controlplane.cluster.x-k8s.io/v1beta2
        kind: KubeadmControlPlaneTemplate
        matchResources: {controlPlane: true}
      jsonPatches:
      - op: add
        path: /spec/template/spec/kubeadmConfigSpec/files/-
        value: {path: /etc/motd, content: second}
";
    let file = "        files:\n        - {path: /etc/motd, content: first}\n";
    let class = edited(NUTANIX_CLASS, "        files:\n", file);
    let folder = Folder::with(&edited(&class, "  patches:\n", patch), CLUSTER);
    let parts = [
        "[kubeadm-refusal]",
        "after patch \"again\"",
        "another file has the path /etc/motd",
    ];
    folder.check("validate").exits(1, &parts);
}

#[test]
fn a_faulty_template_is_blamed_once() {
    let files =
        "        files:\n        - {path: /a, content: a}\n        - {path: /a, content: b}\n";
    let folder = Folder::with(&edited(NUTANIX_CLASS, "        files:\n", files), CLUSTER);
    let parts = ["{path: /a, content: b}", "found 1 error"];
    folder.check("validate").exits(1, &parts);
}

#[test]
fn a_fault_that_a_rule_names_is_not_repeated() {
    let folder = change(NUTANIX_CLASS, "v1.12.1", "latest");
    let parts = ["[invalid-coredns-tag]", "found 1 error"];
    folder.check("validate").exits(1, &parts);
}

#[test]
fn a_control_plane_without_a_surge_cannot_shrink_to_one() {
    let strategy =
        "      rollout:\n        strategy: {type: RollingUpdate, rollingUpdate: {maxSurge: 0}}\n";
    let class = edited(NUTANIX_CLASS, "      rollout:\n", strategy);
    let grown = change(&class, "replicas: 3", "replicas: 5");
    grown.run(DIFF).exits(0, &[]);
    let shrunk = change(&class, "replicas: 3", "replicas: 1");
    shrunk
        .run(DIFF)
        .exits(1, &["[control-plane-replicas]", "maxSurge"]);
}

#[test]
fn diff_refuses_only_the_core_dns_that_no_cluster_api_can_migrate() {
    let run = |tag| change(NUTANIX_CLASS, "v1.12.1", tag).run(DIFF);
    for tag in ["v1.11.3", "v1.12.9"] {
        let ran = run(tag).exits(1, &["[coredns-refused]"]);
        assert!(ran.stdout.contains("control plane: refused"), "{ran:?}");
    }
    run("v1.15.0").exits(0, &["[coredns-change-risky]"]);
}

#[test]
fn a_core_dns_that_was_refused_can_be_taken_back() {
    let folder = Folder::with(NUTANIX_CLASS, CLUSTER);
    folder.write("old.yaml", &edited(CLUSTER, "v1.12.1", "v1.12.9"));
    folder.run(DIFF).exits(0, &["has never run v1.12.9"]);
}

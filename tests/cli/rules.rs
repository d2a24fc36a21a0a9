//! Our rules run offline however a class arranges its patches.

use crate::support::{Folder, NUTANIX_CLASS, NUTANIX_CLUSTER, edited};

const VALIDATOR: &str = "      validateTopologyExtension: nutanix-validate-v2.topopatch\n";

#[test]
fn a_class_without_the_validator_is_checked_and_warned() {
    let class = edited(NUTANIX_CLASS, VALIDATOR, "");
    let cluster = edited(NUTANIX_CLUSTER, "memorySize: 16Gi", "memorySize: 1Gi");
    let expected = [
        "error[machine-too-small]",
        "warning[rules-not-enforced]: patch \"topopatch\" does not name its validator",
    ];
    Folder::with(&class, &cluster)
        .check("validate --env")
        .exits(1, &expected);
}

#[test]
fn rules_see_their_variables_when_another_patch_is_last() {
    let later = "  - name: later
    definitions:
    - selector:
        apiVersion: controlplane.cluster.x-k8s.io/v1beta2
        kind: KubeadmControlPlaneTemplate
        matchResources: {controlPlane: true}
      jsonPatches:
      - {op: add, path: /spec/template/spec/kubeadmConfigSpec/verbosity, value: 2}
";
    let end = "        pins: \"true\"\n";
    let class = edited(NUTANIX_CLASS, end, &[end, later].concat());
    let virtual_ip = "virtualIP: {configuration: {address: 192.0.2.2}}";
    let cluster = edited(NUTANIX_CLUSTER, "virtualIP: {}", virtual_ip);
    let cluster = edited(&cluster, "prism.example.com", "192.0.2.2");
    let expected = [
        "error[prism-central-address-clash]",
        "warning[rules-not-enforced]: patch \"topopatch\" is not last",
    ];
    Folder::with(&class, &cluster)
        .check("validate --env")
        .exits(1, &expected);
}

#[test]
fn a_misspelt_field_of_the_spec_gets_its_right_name() {
    let cluster = edited(NUTANIX_CLUSTER, "clusterNetwork", "clusterNetwrok");
    let ran = Folder::with(NUTANIX_CLASS, &cluster).check("validate --env");
    ran.exits(1, &["did you mean \"clusterNetwork\"?"]);
}

//! What the input does not show, or `diff` does not render, never passes as no change.

use super::{diff, verdicts};
use crate::caren::{CAREN, caren_class};
use crate::support::{
    NUTANIX_CLASS, PLAIN_CLASS as CLASS, PLAIN_CLUSTER as CLUSTER, PLAIN_OPERATION, edited,
};

const ROLLED: &str = "controlPlane replaced 3, web replaced 8";

fn with_registry(url: &str, secret: &str) -> String {
    let registry = format!(
        "        imageRegistries: [{{url: '{url}', credentials: {{secretRef: {{name: {secret}}}}}}}]\n        dns:"
    );
    edited(super::CLUSTER, "        dns:", &registry)
}

#[test]
fn a_secret_that_is_not_given_may_hold_a_ca() {
    let old = with_registry("https://r.example", "one");
    assert_eq!(verdicts(&[NUTANIX_CLASS, &old], &[&old]), "");
    for new in [
        with_registry("https://r.example", "two"),
        with_registry("https://s.example", "one"),
    ] {
        assert!(
            verdicts(&[NUTANIX_CLASS, &old], &[&new]).ends_with(ROLLED),
            "{new}"
        );
    }
}

#[test]
fn settings_do_not_outlive_their_extension_config() {
    let config = "{apiVersion: runtime.cluster.x-k8s.io/v1beta2, kind: ExtensionConfig, metadata: {name: topopatch}, spec: {SETTINGS}}";
    let [with, without] =
        ["settings: {skip: containerd-metrics}", ""].map(|s| config.replace("SETTINGS", s));
    let from = [NUTANIX_CLASS, super::CLUSTER, &with];
    assert_eq!(verdicts(&from, &[&without]), ROLLED);
    assert_eq!(verdicts(&from, &[NUTANIX_CLASS, super::CLUSTER]), ROLLED);
    // A Cluster alone is an edit to the earlier side, and no state of its own.
    assert_eq!(verdicts(&from, &[super::CLUSTER]), "");
}

#[test]
fn under_another_extension_only_scaling_is_known_to_be_safe() {
    let class = caren_class("nutanix", CAREN);
    let labelled = edited(
        super::CLUSTER,
        "  name: shop",
        "  name: shop\n  labels: {a: b}",
    );
    assert!(verdicts(&[&class, super::CLUSTER], &[&labelled]).ends_with(ROLLED));
    let scaled = edited(super::CLUSTER, "replicas: 8", "replicas: 9");
    assert_eq!(
        verdicts(&[&class, super::CLUSTER], &[&scaled]),
        "web scaled 1"
    );
}

#[test]
fn one_random_name_is_not_another() {
    let [old, new] = ["name", "bootstrap.configRef.name"].map(|field| {
        let variable = format!("{{variable: builtin.machineDeployment.{field}}}");
        edited(
            CLASS,
            PLAIN_OPERATION,
            &PLAIN_OPERATION.replace("{variable: size}", &variable),
        )
    });
    assert_eq!(
        verdicts(&[&old, CLUSTER], &[&new]),
        "a replaced 2, b replaced 4"
    );
}

const BY_HAND: &str = "
apiVersion: cluster.x-k8s.io/v1beta2
kind: MachineDeployment
metadata: {name: gpu}
spec:
  clusterName: lab
  replicas: 5
  template:
    spec:
      version: v1.30.1
      infrastructureRef: {kind: HostTemplate, name: first}";

#[test]
fn a_pool_outside_the_topology_has_a_verdict_too() {
    let from = [CLASS, CLUSTER, BY_HAND];
    for (was, is, expected) in [
        ("v1.30.1", "v1.30.2", "gpu replaced 5"),
        ("name: first", "name: second", "gpu replaced 5"),
        ("replicas: 5", "replicas: 6", "gpu scaled 1"),
        (
            "      version:",
            "      minReadySeconds: 5\n      version:",
            "gpu updated 0",
        ),
    ] {
        assert_eq!(verdicts(&from, &[&edited(BY_HAND, was, is)]), expected);
    }
    assert_eq!(verdicts(&from, &[CLUSTER]), "gpu deleted 5");
    assert_eq!(verdicts(&from, &[CLASS]), "");
}

#[test]
fn so_has_a_cluster_without_a_class() {
    let legacy = "{apiVersion: cluster.x-k8s.io/v1beta2, kind: Cluster, metadata: {name: old}, spec: {paused: true, \
        controlPlaneRef: {apiGroup: controlplane.cluster.x-k8s.io, kind: KubeadmControlPlane, name: old}}}";
    let from = [CLASS, CLUSTER, legacy];
    let text = diff(&from, &[CLUSTER], "--fail-on roll")
        .exits(1, &[])
        .stdout;
    assert!(
        text.contains("1 of 2 Clusters is deleted, with an unknown number of machines."),
        "{text}"
    );
    let unpaused = edited(legacy, "paused: true, ", "");
    assert_eq!(
        verdicts(&from, &[CLUSTER, &unpaused]),
        "cluster updated 0, controlPlane replaced null"
    );
}

#[test]
fn an_object_with_no_verdict_is_named() {
    let check = "{apiVersion: cluster.x-k8s.io/v1beta2, kind: MachineHealthCheck, metadata: {name: mine}, spec: {clusterName: lab}}";
    let ran = diff(&[CLASS, CLUSTER], &[CLUSTER, check], "--fail-on change");
    let text = ran
        .exits(1, &["[not-compared]: MachineHealthCheck mine"])
        .stdout;
    assert!(!text.contains("No change"), "{text}");
    diff(
        &[CLASS, CLUSTER, check],
        &[CLUSTER, check],
        "--fail-on change",
    )
    .exits(0, &[]);
}

#[test]
fn another_server_or_selector_of_an_extension_is_not_passed_over() {
    let config = |spec| {
        format!(
            "{{apiVersion: runtime.cluster.x-k8s.io/v1beta2, kind: ExtensionConfig, metadata: {{name: topopatch}}, spec: {{{spec}}}}}"
        )
    };
    let [open, moved, limited, renewed] = [
        "clientConfig: {service: {name: a}}",
        "clientConfig: {service: {name: b}}",
        "clientConfig: {service: {name: a}}, namespaceSelector: {matchLabels: {a: b}}",
        "clientConfig: {service: {name: a, port: 443}, caBundle: YQ==}, namespaceSelector: {}",
    ]
    .map(config);
    assert_eq!(
        verdicts(&[NUTANIX_CLASS, super::CLUSTER, &open], &[&moved]),
        ROLLED
    );
    assert_eq!(
        verdicts(&[NUTANIX_CLASS, super::CLUSTER, &limited], &[&open]),
        ROLLED
    );
    let from = [NUTANIX_CLASS, super::CLUSTER, &open];
    diff(&from, &[&limited], "--fail-on change").exits(1, &["[not-compared]"]);
    diff(&from, &[&renewed], "--fail-on change").exits(0, &[]);
}

#[test]
fn an_edit_to_the_template_of_a_pool_outside_any_topology_is_named() {
    let objects = "{apiVersion: cluster.x-k8s.io/v1beta2, kind: MachineDeployment, metadata: {name: own}, spec: {clusterName: lab, \
        template: {spec: {infrastructureRef: {apiGroup: infrastructure.cluster.x-k8s.io, kind: HostTemplate, name: own}}}}}\n---\n\
        {apiVersion: infrastructure.cluster.x-k8s.io/v1, kind: HostTemplate, metadata: {name: own}, spec: {size: small}}";
    let changed = objects.replace("small", "large");
    diff(&[CLASS, CLUSTER, objects], &[&changed], "--fail-on change")
        .exits(1, &["is edited in place"]);
    diff(&[CLASS, CLUSTER, objects], &[&changed], "--fail-on roll").exits(0, &[]);
}

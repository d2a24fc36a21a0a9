//! One Cluster, with manifests on both sides.

use super::{CLUSTER, POOL, diff, verdicts};
use crate::caren::{CAREN, caren_class};
use crate::support::{NUTANIX_CLASS as CLASS, edited};

const ALL_REPLACED: &str = "controlPlane replaced 3, web replaced 8";

#[test]
fn each_edit_of_a_cluster_gets_its_verdict() {
    let version = "version: v1.34.3";
    let upgrade = format!("cluster updated 0, {ALL_REPLACED}");
    let refusal = format!("cluster refused 0, {ALL_REPLACED}");
    let cases = [
        ("16Gi", "16384Mi", ""),
        ("16Gi", "32Gi", "web replaced 8"),
        ("replicas: 8", "replicas: 5", "web scaled 3"),
        (", replicas: 8", "", "web scaled 7"),
        (
            "replicas: 8",
            "replicas: 8, minReadySeconds: 5",
            "web updated 0",
        ),
        (
            "replicas: 8",
            "replicas: 8, rollout: {after: '2030-01-01T00:00:00Z'}",
            "web replaced 8",
        ),
        ("name: web", "name: api", "api created 8, web deleted 8"),
        ("replicas: 3", "replicas: 5", "controlPlane scaled 2"),
        ("v1.12.1", "v1.12.4", "controlPlane updated 0"),
        ("v1.12.1", "v1.11.1", "controlPlane refused 0"),
        (
            ".com:9440",
            ".com:9441",
            "cluster updated 0, infrastructure updated 0",
        ),
        (
            "prism.example",
            "other.example",
            "cluster updated 0, infrastructure refused 0",
        ),
        (
            "192.0.2.10",
            "192.0.2.11",
            "cluster updated 0, infrastructure refused 0, controlPlane replaced 3",
        ),
        (version, "version: v1.35.0", &upgrade),
        (version, "version: v1.36.0", &refusal),
        (version, "version: v1.34.2", &refusal),
        ("vcpuSockets: 8", "vcpuSocket: 8", "cluster refused 0"),
    ];
    for (from, to, expected) in cases {
        // An image whose name gives a version would have to follow each upgrade.
        let cluster = CLUSTER.replace("-kube-v1.34.3", "");
        let found = verdicts(&[CLASS, &cluster], &[&edited(&cluster, from, to)]);
        assert_eq!(found, expected, "{to}");
    }
}

#[test]
fn the_api_version_of_a_cluster_is_no_change() {
    let old = edited(CLUSTER, "v1beta2", "v1beta1");
    let old = edited(&old, "classRef:\n      name:", "class:");
    assert_eq!(verdicts(&[CLASS, &old], &[CLUSTER]), "");
}

#[test]
fn the_size_of_an_autoscaled_pool_is_unknown_and_not_zero() {
    let old = edited(CLUSTER, POOL, "{name: web, class: default-worker}");
    let new = edited(&old, "16Gi", "32Gi");
    assert_eq!(verdicts(&[CLASS, &old], &[&new]), "web replaced null");
    let json = diff(&[CLASS, &old], &[&new], "-o json").json();
    assert!(json["machinesReplaced"].is_null() && json["uncountedParts"] == 1);
    let text = diff(&[CLASS, &old], &[&new], "").stdout;
    assert!(
        text.contains("an unknown number of machines replaced"),
        "{text}"
    );
}

#[test]
fn a_line_of_a_file_is_put_down_to_who_wrote_that_line() {
    let class = edited(CLASS, "kube-vip:v1.2.3", "kube-vip:v9");
    let ran = diff(&[CLASS, CLUSTER], &[&class], "").exits(1, &["the change would be refused"]);
    for part in [
        "KubeadmControlPlaneTemplate topopatch-nutanix-v2 is immutable",
        "+     image: ghcr.io/kube-vip/kube-vip:v9\n",
        "by template topopatch-nutanix-v2 (to.yaml:",
    ] {
        assert!(ran.stdout.contains(part), "{}", ran.stdout);
    }
    assert!(!ran.stdout.contains("by generator"), "{}", ran.stdout);
}

#[test]
fn a_removed_field_is_put_down_to_the_earlier_side() {
    let old = edited(
        CLUSTER,
        "        dns:",
        "        ntp: {servers: [a.example, b.example]}\n        dns:",
    );
    let text = diff(&[&old, CLASS], &[CLUSTER], "").stdout;
    let cause = "formerly by generator ntp, from clusterConfig.ntp.servers (from.yaml:19)";
    assert!(text.contains(cause), "{text}");
}

#[test]
fn a_rebase_rolls_only_what_differs_and_keeps_the_kinds() {
    let class = CLASS.replace("name: topopatch-nutanix-v2", "name: next");
    let cluster = edited(CLUSTER, "topopatch-nutanix-v2", "next");
    let updated = "cluster updated 0, infrastructure updated 0, controlPlane updated 0";
    let rebase = |class: &str| verdicts(&[CLASS, CLUSTER], &[class, &cluster]);
    assert_eq!(rebase(&class), format!("{updated}, web updated 0"));
    let other_kind = class.replace("KubeadmConfigTemplate", "OtherConfigTemplate");
    assert!(rebase(&other_kind).contains("refused"));
}

#[test]
fn a_move_from_caren_is_a_roll_without_live_objects() {
    let caren = caren_class("nutanix", CAREN);
    let expected = format!("infrastructure updated 0, {ALL_REPLACED}");
    // The CCM changes too, since our `-v1` handlers stand in for CAREN's.
    let moved = verdicts(&[&caren, CLUSTER], &[CLASS]);
    assert_eq!(moved, format!("cluster updated 0, {expected}"));
    let upgraded = caren.replace("v7config", "v8config");
    assert_eq!(verdicts(&[&caren, CLUSTER], &[&upgraded]), expected);
    assert_eq!(verdicts(&[&caren, CLUSTER], &[CLUSTER]), "");
}

#[test]
fn fail_on_sets_the_exit_code() {
    for (from, to, codes) in [
        ("16Gi", "16Gi", [0, 0]),
        ("replicas: 8", "replicas: 9", [0, 1]),
        ("16Gi", "32Gi", [1, 1]),
    ] {
        let new = edited(CLUSTER, from, to);
        let code = |what| diff(&[CLASS, CLUSTER], &[&new], &format!("--fail-on {what}")).code;
        assert_eq!(["roll", "change"].map(code), codes, "{to}");
    }
}

#[test]
fn input_with_nothing_to_compare_is_an_error() {
    diff(&[CLASS], &[CLASS], "").exits(2, &["neither side holds a Cluster"]);
    diff(&[CLASS, CLUSTER], &["# nothing"], "").exits(2, &["--to holds no object"]);
    diff(&[CLASS, CLUSTER], &["a: ["], "").exits(2, &["to.yaml:1", "nothing was compared"]);
    let misspelt = edited(CLUSTER, "kind: Cluster", "kind: Clustr");
    diff(&[CLASS, CLUSTER], &[&misspelt], "").exits(2, &["misspelt-type"]);
    let unused = edited(CLASS, "name: topopatch-nutanix-v2", "name: other");
    diff(&[CLASS, CLUSTER], &[&unused], "").exits(0, &["class-not-used"]);
}

#[test]
fn a_default_of_the_provider_is_no_change() {
    let class = include_str!("../../../clusterclass/eks/clusterclass.yaml");
    let cluster = include_str!("../../../examples/eks/cluster.yaml");
    let (head, tail) = class
        .split_once("\nkind: AWSManagedControlPlaneTemplate")
        .unwrap();
    for (method, code) in [("iam-authenticator", 0), ("aws-cli", 1)] {
        let tail = edited(
            tail,
            "\n    spec:\n",
            &format!("\n    spec:\n      tokenMethod: {method}\n"),
        );
        let spelt = format!("{head}\nkind: AWSManagedControlPlaneTemplate{tail}");
        diff(&[class, cluster], &[&spelt], "--env --fail-on change").exits(code, &[]);
    }
}

#[test]
fn scaling_down_is_in_the_headline_and_scaling_up_is_not() {
    let none = edited(CLUSTER, POOL, &POOL.replace('8', "0"));
    let [down, up] = [[CLUSTER, &none], [&none, CLUSTER]]
        .map(|[from, to]| diff(&[CLASS, from], &[to], "").exits(0, &[]).stdout);
    for words in [
        "no machine replaced, 8 machines removed by scaling.",
        "web: scaled from 8 to 0",
    ] {
        assert!(down.contains(words), "{down}");
    }
    assert!(
        up.contains("no machine replaced.") && !up.contains("down"),
        "{up}"
    );
}

#[test]
fn the_key_stays_when_encryption_is_dropped() {
    let encryption = "        encryptionAtRest: {providers: [aescbc: {}]}\n        dns:";
    let allowed = "  name: shop\n  annotations: {topopatch.io/allow-encryption-change: none}";
    let [from, to] = [("        dns:", encryption), ("  name: shop", allowed)]
        .map(|(a, b)| edited(CLUSTER, a, b));
    let changes = diff(&[CLASS, &from], &[&to], "-o json")
        .exits(0, &[])
        .stdout;
    assert!(
        changes.contains("encryption-provider-config") && !changes.contains(r#""kind": "Secret""#),
        "{changes}"
    );
}

//! Many Clusters.

use super::{CLUSTER, diff, verdicts};
use crate::support::{CLASS as SMALL_CLASS, CLUSTER as SMALL, NUTANIX_CLASS as CLASS, edited};

fn named(name: &str) -> String {
    CLUSTER.replace("shop", name)
}

#[test]
fn clusters_with_the_same_change_are_one_group() {
    let (head, tail) = CLASS.rsplit_once("/etc/hosts").unwrap();
    let class = format!("{head}/etc/hosts2{tail}");
    let other_pool = edited(&named("b"), "name: web", "name: api");
    let no_pool = edited(
        &named("c"),
        "    workers:\n      machineDeployments:\n      -",
        "#",
    );
    let from = [
        CLASS,
        &named("a"),
        &other_pool,
        &no_pool,
        SMALL_CLASS,
        SMALL,
    ];
    let text = diff(&from, &[&class], "").exits(0, &[]).stdout;
    let expected = "\
Clusters      Control plane  Workers   Replaced
a and 1 more  unchanged      replaced  16
c             unchanged                0

2 of 4 Clusters change: 16 machines replaced.

Clusters a, b (details are for the first Cluster)
";
    assert!(text.starts_with(expected), "{text}");
    assert_eq!(text.matches("/etc/hosts2").count(), 1, "{text}");
}

#[test]
fn groups_and_order_hold_across_batches() {
    let clusters: Vec<_> = (0..520)
        .rev()
        .map(|n| SMALL.replace("edge", &format!("c{n:03}")))
        .collect();
    let class = edited(SMALL_CLASS, "spec/region", "spec/zone");
    let json = diff(
        &[SMALL_CLASS, &clusters.join("---\n")],
        &[&class],
        "-o json",
    )
    .json();
    let expected: Vec<_> = (0..520).map(|n| format!("default/c{n:03}")).collect();
    assert_eq!(json["groups"][0]["clusters"], serde_json::json!(expected));
    assert_eq!(json["groups"][0]["parts"][0]["changes"][1]["new"], "north");
}

#[test]
fn a_cluster_that_only_one_side_lists_is_created_or_deleted() {
    let found = verdicts(&[CLASS, &named("a")], &[&named("b")]);
    let all = |verdict| {
        format!(
            "cluster {verdict} 0, infrastructure {verdict} 0, controlPlane {verdict} 3, web {verdict} 8"
        )
    };
    assert_eq!(found, format!("{}, {}", all("deleted"), all("created")));
}

#[test]
fn a_manifest_without_a_namespace_needs_one_namesake() {
    let placed = |namespace| {
        edited(
            CLUSTER,
            "  name: shop",
            &format!("  name: shop\n  namespace: {namespace}"),
        )
    };
    assert_eq!(verdicts(&[CLASS, &placed("a")], &[CLUSTER]), "");
    diff(&[CLASS, &placed("a"), &placed("b")], &[CLUSTER], "").exits(2, &["namespaces a, b"]);
}

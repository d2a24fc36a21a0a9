//! What holds a roll back, and what lifting that starts.

use serde_json::{Value, json};

use super::{diff, dump, verdicts};
use crate::support::{PLAIN_CLASS as CLASS, PLAIN_CLUSTER as CLUSTER, edited, with_variables};

const PAUSED: &str = "annotations: {cluster.x-k8s.io/paused: ''}";
const ON_DELETE: &str = "rollout: {strategy: {type: OnDelete}}";
const ALL: &str = "controlPlane replaced 3, a replaced 2, b replaced 4";
/// The class plans upgrades, so several of them may have been waiting behind a brake.
const UNCOUNTED: &str = "controlPlane replaced null, a replaced null, b replaced null";

fn in_pool(setting: &str) -> String {
    edited(CLUSTER, "name: a,", &format!("name: a, {setting},"))
}

fn annotated(annotations: &str) -> String {
    edited(
        CLUSTER,
        "{name: lab}",
        &format!("{{name: lab, {annotations}}}"),
    )
}

fn holding(key: &str) -> String {
    in_pool(&format!("metadata: {{annotations: {{{key}: ''}}}}"))
}

fn resized(cluster: &str) -> String {
    with_variables(cluster, "[{name: size, value: large}]")
}

fn upgraded(cluster: &str) -> String {
    edited(cluster, "v1.30.1", "v1.31.2")
}

/// Without the part `Cluster`.
fn of_machines(from: &[&str], to: &[&str]) -> String {
    verdicts(from, to)
        .trim_start_matches("cluster updated 0, ")
        .to_owned()
}

#[test]
fn from_files_every_lifted_brake_is_a_roll() {
    assert_eq!(
        of_machines(&[CLASS, &annotated(PAUSED)], &[CLUSTER]),
        UNCOUNTED
    );
    let lines = CLASS
        .lines()
        .filter(|line| !line.contains("kubernetesVersions"));
    let without_plan = lines.collect::<Vec<_>>().join("\n");
    let control_plane = edited(
        CLUSTER,
        "{replicas: 3}",
        &format!("{{replicas: 3, metadata: {{{PAUSED}}}}}"),
    );
    for (braked, expected) in [
        (edited(CLUSTER, "spec:\n", "spec:\n  paused: true\n"), ALL),
        (annotated(PAUSED), ALL),
        (
            annotated("annotations: {before-upgrade.hook.cluster.cluster.x-k8s.io/me: ''}"),
            ALL,
        ),
        (control_plane, ALL),
        (in_pool(ON_DELETE), "a replaced 2"),
        (holding("cluster.x-k8s.io/paused"), "a replaced 2"),
        (
            holding("pre-drain.delete.hook.machine.cluster.x-k8s.io/me"),
            "a replaced 2",
        ),
        (
            holding("topology.cluster.x-k8s.io/defer-upgrade"),
            "a replaced 2",
        ),
        (
            holding("topology.cluster.x-k8s.io/hold-upgrade-sequence"),
            "a replaced 2, b replaced 4",
        ),
    ] {
        assert_eq!(
            of_machines(&[&without_plan, &braked], &[CLUSTER]),
            expected,
            "{braked}"
        );
        assert!(
            !verdicts(&[CLASS, CLUSTER], &[&braked]).contains("replaced"),
            "{braked}"
        );
    }
    let class = edited(
        CLASS,
        "{name: plain}\nspec",
        &format!("{{name: plain, {PAUSED}}}\nspec"),
    );
    assert_eq!(verdicts(&[&class, CLUSTER], &[CLASS]), UNCOUNTED);
}

#[test]
fn a_brake_that_stays_on_is_no_roll() {
    for (braked, expected) in [
        (annotated(PAUSED), "a held 2, b held 4"),
        (in_pool(ON_DELETE), "a held 2, b replaced 4"),
        (holding("cluster.x-k8s.io/paused"), "a held 2, b replaced 4"),
        // Only an upgrade waits for this, and files do not show one.
        (
            holding("topology.cluster.x-k8s.io/defer-upgrade"),
            "a replaced 2, b replaced 4",
        ),
    ] {
        assert_eq!(
            verdicts(&[CLASS, &braked], &[&resized(&braked)]),
            expected,
            "{braked}"
        );
    }
    let paused = annotated(PAUSED);
    let ran = diff(&[CLASS, &paused], &[&resized(&paused)], "--fail-on roll");
    assert!(
        ran.exits(0, &[])
            .stdout
            .contains("no machine replaced, 6 machines held back")
    );
}

#[test]
fn an_upgrade_leaves_out_the_pools_that_defer_it() {
    for (key, expected) in [
        ("defer-upgrade", ", b replaced 4"),
        ("hold-upgrade-sequence", ""),
    ] {
        let braked = holding(&format!("topology.cluster.x-k8s.io/{key}"));
        let found = of_machines(&[CLASS, &braked], &[&upgraded(&braked)]);
        assert_eq!(found, format!("controlPlane replaced 3{expected}"));
    }
}

#[test]
fn a_brake_that_arrives_beside_a_class_edit_may_come_too_late() {
    let class = edited(CLASS, "[date]", "[uptime]");
    let found = verdicts(&[CLASS, CLUSTER], &[&class, &in_pool(ON_DELETE)]);
    assert_eq!(found, "a replaced 2, b replaced 4");
}

fn pool(objects: &mut [Value]) -> &mut Value {
    objects
        .iter_mut()
        .find(|o| o["kind"] == "MachineDeployment")
        .unwrap()
}

/// Gives the first pool an old MachineSet with one machine, and a current one.
fn half_rolled(objects: &mut Vec<Value>) {
    let owner = pool(objects).clone();
    for (name, version) in [("old", "v1.29.0"), ("new", "v1.30.1")] {
        let mut set = owner.clone();
        let owners = json!([{"kind": "MachineDeployment", "name": owner["metadata"]["name"]}]);
        let fields = json!({
            "kind": "MachineSet",
            "metadata": {"name": name, "ownerReferences": owners},
            "spec": {"template": {"spec": {"version": version}}},
            "status": {"replicas": 1},
        });
        json_patch::merge(&mut set, &fields);
        objects.push(set);
    }
}

#[test]
fn live_objects_show_how_many_machines_a_lifted_brake_had_held() {
    let braked = in_pool(ON_DELETE);
    let with_status = |current: u8| {
        dump(&braked, |objects| {
            pool(objects)["status"] = json!({"replicas": 2, "upToDateReplicas": current});
        })
    };
    for (live, expected) in [
        (dump(&braked, half_rolled), "a replaced 1"),
        (with_status(0), "a replaced 2"),
        (with_status(2), "a updated 0"),
    ] {
        assert_eq!(verdicts(&[CLASS, &live], &[CLUSTER]), expected);
    }
}

#[test]
fn a_rollout_that_is_under_way_is_reported_and_is_not_the_changes_own() {
    let ran = diff(
        &[CLASS, &dump(CLUSTER, half_rolled)],
        &[CLUSTER],
        "--fail-on roll",
    );
    let text = ran.exits(0, &[]).stdout;
    for part in [
        "A rollout is already under way in 1 Cluster.",
        "with 1 outdated machine left",
    ] {
        assert!(text.contains(part), "{text}");
    }
}

#[test]
fn the_clusters_annotation_does_not_hold_what_spec_paused_held() {
    let paused = |cluster: &str| edited(cluster, "spec:\n", "spec:\n  paused: true\n");
    for from in [paused(CLUSTER), paused(&annotated(PAUSED))] {
        assert_eq!(
            of_machines(&[CLASS, &from], &[&annotated(PAUSED)]),
            UNCOUNTED
        );
    }
}

#[test]
fn the_annotation_that_asks_for_remediation_replaces_machines() {
    let marked = holding("cluster.x-k8s.io/remediate-machine");
    assert_eq!(of_machines(&[CLASS, CLUSTER], &[&marked]), "a replaced 2");
    assert_eq!(of_machines(&[CLASS, &marked], &[CLUSTER]), "a updated 0");
}

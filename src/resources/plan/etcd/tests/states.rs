//! States, and the writes that the loop makes in each.

use serde_json::{Value, json};

use super::etcdadm::BAD_IMAGE;
use super::others::KCP;
use super::world::{CLUSTER, DETAILS, ETCD, MANAGED, World};
use crate::engine::variables::PAUSED;
use crate::engine::variables::etcd::ANNOTATION;
use crate::resources::plan::subject::name_of;

const HOLD: &str = "patch Cluster, to hold the control plane until etcd is ready";
const UNPAUSE: &str = "patch Cluster, to publish etcd's endpoints";
const PUBLISH: &str = "patch the metadata of Cluster, to publish etcd's endpoints";
const TEMPLATE: &str = "create NutanixMachineTemplate etcd";
const CREATE: &str = "create EtcdadmCluster etcd";
const CHANGE: &str = "patch EtcdadmCluster etcd, to change the members";
const COLLECT: &str = "delete NutanixMachineTemplate etcd";
const RETIRE_OLD: &str =
    "patch the metadata of EtcdadmCluster etcd, to remove the members that were replaced";
const JOIN: [&str; 3] = [
    "create Secret etcd-init, to let etcd members join",
    "patch the status of Cluster, to let etcd members join",
    "patch the status of EtcdadmCluster etcd, to let etcd members join",
];
const CA_KEY: &str = "managed-etcd-managed-etcd";
const TOPOLOGY: &str = "Cluster.spec.topology.controlPlane";

type Step = fn(&mut World);

/// Takes each step in turn, and checks the writes that follow it.
fn play(mut world: World, steps: &[(&str, Step, &[&str])]) -> World {
    for (state, step, writes) in steps {
        step(&mut world);
        assert_eq!(world.reconcile(), *writes, "{state}");
    }
    world
}

fn running() -> World {
    let mut world = World::new();
    world.run_all();
    world
}

fn resize(world: &mut World) {
    world.edit(DETAILS, &json!({"memorySize": "16Gi"}));
}

fn drop_annotation(world: &mut World) {
    world.edit("Cluster.metadata.annotations", &json!({ANNOTATION: null}));
}

fn delete_cluster(world: &mut World) {
    world.delete("Cluster", CLUSTER);
    world.cluster_goes();
}

#[test]
fn etcd_comes_up_before_the_control_plane() {
    let world = play(
        World::new(),
        &[
            ("new", |_| {}, &[HOLD, TEMPLATE, CREATE]),
            ("paused control plane", World::run_control_plane, &[]),
            (
                "replaced while pending",
                |w| {
                    drop_annotation(w);
                    w.edit(TOPOLOGY, &json!({"metadata": null}));
                },
                &[HOLD],
            ),
            ("first Machine", |w| w.etcdadm_acts()(w), &[]),
            ("an address alone", World::member_boots, &[]),
            ("first member answers", World::run_etcd, &JOIN),
            ("ready", World::run_etcd, &[UNPAUSE]),
            ("running", World::run_control_plane, &[]),
        ],
    );
    let group = &world.one("Cluster")["spec"]["topology"]["controlPlane"];
    assert_eq!(*group, json!({"replicas": 3}));
    assert_eq!(world.configured().as_array().unwrap().len(), 3);
}

#[test]
fn a_change_rolls_etcd_then_the_control_plane_then_retires() {
    play(
        running(),
        &[
            ("changed", resize, &[TEMPLATE, CHANGE]),
            (
                "ready for the old Machines",
                World::etcdadm_fails,
                &[COLLECT],
            ),
            ("etcd has rolled", World::run_etcd, &[PUBLISH]),
            ("status of an older spec", World::topology_acts, &[]),
            ("status that lags", |w| w.control_plane_acts(true), &[]),
            (
                "control plane has rolled",
                World::run_control_plane,
                &[RETIRE_OLD],
            ),
            (
                "changed again",
                |w| w.edit(MANAGED, &json!({"version": "3.6.4"})),
                &[],
            ),
            ("old members are going", |w| w.etcdadm_acts()(w), &[]),
            ("old members are gone", World::run_etcd, &[TEMPLATE, CHANGE]),
        ],
    );
}

#[test]
fn scaling_down_waits_for_the_control_plane() {
    let mark = "patch the metadata of Machine etcd-n, to choose the etcd members that go";
    let shrink = "patch EtcdadmCluster etcd, to remove the surplus members";
    let mut world = play(
        running(),
        &[
            (
                "up",
                |w| w.edit(MANAGED, &json!({"replicas": 5})),
                &[CHANGE],
            ),
            ("five members", World::run_etcd, &[PUBLISH]),
            ("in use", World::run_control_plane, &[]),
        ],
    );
    let domains = ["a", "a", "a", "b", "c"];
    for (machine, domain) in world.members().iter().zip(domains) {
        world.patch(
            "Machine",
            name_of(machine),
            &json!({"spec": {"failureDomain": domain}}),
        );
    }
    let world = play(
        world,
        &[
            (
                "down",
                |w| w.edit(MANAGED, &json!({"replicas": 3})),
                &[PUBLISH],
            ),
            (
                "three in use",
                World::run_control_plane,
                &[mark, mark, shrink],
            ),
            ("three members", World::run_etcd, &[]),
        ],
    );
    let members = world.members().into_iter();
    let domains: Value = members
        .map(|m| m["spec"]["failureDomain"].clone())
        .collect();
    assert_eq!(domains, json!(["a", "b", "c"]));
}

#[test]
fn a_replaced_member_is_published() {
    play(
        running(),
        &[
            ("died", |w| w.stop(&w.members()[0]), &[]),
            ("replaced", World::run_etcd, &[PUBLISH]),
        ],
    );
}

#[test]
fn a_running_cluster_gets_its_endpoints_back_whatever_etcd_does() {
    let changed = play(running(), &[("changed", resize, &[TEMPLATE, CHANGE])]);
    for mut world in [running(), changed] {
        let before = world.annotation();
        for stale in [
            json!(null),
            json!("pending"),
            json!("https://192.0.2.9:2379"),
            json!("?"),
        ] {
            world.edit("Cluster.metadata.annotations", &json!({ANNOTATION: stale}));
            assert_eq!(world.reconcile(), [PUBLISH]);
            assert_eq!(world.annotation(), before);
        }
    }
}

#[test]
fn a_users_pause_stays() {
    let mut world = World::new();
    let paused = json!({"metadata": {"annotations": {PAUSED: ""}}});
    world.edit(TOPOLOGY, &paused);
    world.run_all();
    assert_eq!(world.configured().as_array().unwrap().len(), 3);
    assert_eq!(world.one(KCP)["metadata"]["annotations"][PAUSED], "");
}

#[test]
fn a_copy_of_another_cluster_does_not_use_its_etcd() {
    let mut world = World::new();
    world.edit(
        "Cluster.metadata.annotations",
        &json!({ANNOTATION: running().annotation()}),
    );
    assert_eq!(world.reconcile(), [HOLD, TEMPLATE, CREATE]);
}

#[test]
fn a_mistyped_image_is_mended_by_starting_again() {
    let afresh = "delete EtcdadmCluster etcd, to make etcd afresh";
    play(
        World::new(),
        &[
            (
                "mistyped",
                |w| w.edit(DETAILS, &json!({"image": {"name": BAD_IMAGE}})),
                &[HOLD, TEMPLATE, CREATE],
            ),
            ("stuck", World::run_all, &[]),
            (
                "mended",
                |w| w.edit(DETAILS, &json!({"image": {"name": "good"}})),
                &[afresh],
            ),
            ("gone", World::run_etcd, &[TEMPLATE, CREATE]),
        ],
    );
}

#[test]
fn starting_again_keeps_the_ca_that_the_controller_trusts() {
    let mut world = World::new();
    world.reconcile();
    let owned = json!({"metadata": {"ownerReferences": [{"kind": "EtcdadmCluster"}]}});
    world.create("Secret", CA_KEY, owned);
    resize(&mut world);
    let writes = world.reconcile();
    assert!(writes[0].ends_with("to keep etcd's CA"), "{writes:?}");
    assert!(writes[1].ends_with("to make etcd afresh"), "{writes:?}");
    let owners = &world.get("Secret", CA_KEY).unwrap()["metadata"]["ownerReferences"];
    assert_eq!(
        (&owners[0]["kind"], &owners[1]),
        (&json!("Cluster"), &Value::Null)
    );
}

#[test]
fn the_ca_of_another_cluster_is_not_used() {
    let mut world = World::new();
    let labels = json!({"cluster.x-k8s.io/cluster-name": "managed-etcd-managed"});
    world.create("Secret", CA_KEY, json!({"metadata": {"labels": labels}}));
    assert_eq!(world.reconcile(), [HOLD]);
    assert_eq!(world.codes(), ["name-taken"]);
}

#[test]
fn stale_endpoints_that_reached_the_control_plane_are_not_kept() {
    let mut world = running();
    let (current, stale) = (world.annotation(), "https://192.0.2.99:2379");
    world.edit("EtcdadmCluster.status", &json!({"ready": false}));
    world.edit("Cluster.metadata.annotations", &json!({ANNOTATION: stale}));
    let etcd = format!("{KCP}.spec.kubeadmConfigSpec.clusterConfiguration.etcd.external");
    world.edit(&etcd, &json!({"endpoints": [stale]}));
    assert_eq!(world.reconcile(), [PUBLISH]);
    assert_eq!(world.annotation(), current);
}

#[test]
fn after_a_restore_members_join_before_the_controller_runs() {
    let restore: Step = |world| {
        world.edit("Cluster", &json!({"status": null}));
        world.edit(
            "EtcdadmCluster",
            &json!({"status": null, "metadata": {"ownerReferences": null}}),
        );
    };
    let adopt = "patch the metadata of EtcdadmCluster etcd";
    play(
        running(),
        &[("restored", restore, &[JOIN[1], JOIN[2], adopt])],
    );
}

#[test]
fn what_cannot_be_done_safely_is_reported_and_left() {
    let cases: [(Step, &str); 5] = [
        (
            |w| w.objects.retain(|o| o["kind"] != "EtcdadmCluster"),
            "etcd-missing",
        ),
        (|w| w.delete("EtcdadmCluster", ETCD), "etcd-missing"),
        (
            |w| {
                w.edit(
                    "KubeadmControlPlane.spec",
                    &json!({"kubeadmConfigSpec": null}),
                );
            },
            "etcd-missing",
        ),
        (
            |w| {
                w.edit(
                    "EtcdadmCluster.metadata",
                    &json!({"labels": null, "ownerReferences": null}),
                );
            },
            "name-taken",
        ),
        (
            |w| w.edit(DETAILS, &json!({"memorySize": "1Gi"})),
            "machine-too-small",
        ),
    ];
    let running = running();
    for (step, code) in cases {
        let world = play(running.clone(), &[(code, step, &[])]);
        assert_eq!(world.codes(), [code]);
    }
}

#[test]
fn a_pause_or_a_lost_variable_leaves_a_running_etcd_alone() {
    play(
        running(),
        &[
            (
                "paused",
                |w| {
                    resize(w);
                    w.edit("Cluster.spec.paused", &json!(true));
                },
                &[],
            ),
            (
                "faulty",
                |w| {
                    w.edit(MANAGED, &json!({"replicas": 2}));
                    w.edit("Cluster.spec.paused", &json!(false));
                },
                &[],
            ),
            (
                "removed",
                |w| w.edit("clusterConfig", &json!({"etcd": null})),
                &[],
            ),
        ],
    );
}

#[test]
fn removing_the_variable_ends_the_wait() {
    let writes = [
        "delete EtcdadmCluster etcd",
        "patch Cluster, to stop waiting for etcd",
    ];
    let world = play(
        World::new(),
        &[
            (
                "new",
                |w| w.edit("Cluster.spec.topology", &json!({"controlPlane": null})),
                &[HOLD, TEMPLATE, CREATE],
            ),
            (
                "removed",
                |w| w.edit("clusterConfig", &json!({"etcd": null})),
                &writes,
            ),
        ],
    );
    assert_eq!(
        world.one("Cluster")["spec"]["topology"].get("controlPlane"),
        None
    );
}

#[test]
fn etcd_is_deleted_after_the_hooks_and_the_workers() {
    let finish = "patch the metadata of EtcdadmCluster etcd, to finish its deletion";
    let mut world = running();
    let labels = json!({"cluster.x-k8s.io/cluster-name": CLUSTER});
    play(
        world.clone(),
        &[("hooks", |w| w.delete("Cluster", CLUSTER), &[])],
    );
    world.create("Machine", "worker", json!({"metadata": {"labels": labels}}));
    play(
        world,
        &[
            ("workers", delete_cluster, &[]),
            (
                "no workers",
                |w| w.delete("Machine", "worker"),
                &["delete EtcdadmCluster etcd"],
            ),
            ("members are going", |w| w.etcdadm_acts()(w), &[finish]),
        ],
    );
}

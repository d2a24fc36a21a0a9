//! States, and the writes that the controller makes in each.

use serde_json::{Value, json};

use super::etcdadm::BAD_IMAGE;
use super::others::KCP;
use super::simulator::{CLUSTER, DETAILS, ETCD, MANAGED, Simulator};
use crate::capi::Object;
use crate::capi::labels::PAUSED;
use crate::engine::variables::etcd::ANNOTATION;

const HOLD: &str = "patch Cluster, to pause the control plane until etcd is ready";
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

type Step = fn(&mut Simulator);

/// Takes each step in turn, and checks the writes that follow it.
fn play(mut simulator: Simulator, steps: &[(&str, Step, &[&str])]) -> Simulator {
    for (state, step, writes) in steps {
        step(&mut simulator);
        assert_eq!(simulator.reconcile(), *writes, "{state}");
    }
    simulator
}

fn running() -> Simulator {
    let mut simulator = Simulator::new();
    simulator.run_all();
    simulator
}

fn resize(simulator: &mut Simulator) {
    simulator.edit(DETAILS, &json!({"memorySize": "16Gi"}));
}

fn drop_annotation(simulator: &mut Simulator) {
    simulator.edit("Cluster.metadata.annotations", &json!({ANNOTATION: null}));
}

fn delete_cluster(simulator: &mut Simulator) {
    simulator.delete("Cluster", CLUSTER);
    simulator.cluster_goes();
}

#[test]
fn etcd_comes_up_before_the_control_plane() {
    let simulator = play(
        Simulator::new(),
        &[
            ("new", |_| {}, &[HOLD, TEMPLATE, CREATE]),
            ("paused control plane", Simulator::run_control_plane, &[]),
            (
                "replaced while pending",
                |w| {
                    drop_annotation(w);
                    w.edit(TOPOLOGY, &json!({"metadata": null}));
                },
                &[HOLD],
            ),
            ("first Machine", |w| w.etcdadm_acts()(w), &[]),
            ("an address alone", Simulator::member_boots, &[]),
            ("first member answers", Simulator::run_etcd, &JOIN),
            ("ready", Simulator::run_etcd, &[UNPAUSE]),
            ("running", Simulator::run_control_plane, &[]),
        ],
    );
    let group = &simulator.one("Cluster")["spec"]["topology"]["controlPlane"];
    assert_eq!(*group, json!({"replicas": 3}));
    assert_eq!(simulator.configured().as_array().unwrap().len(), 3);
}

#[test]
fn a_change_rolls_etcd_then_the_control_plane_then_retires() {
    play(
        running(),
        &[
            ("changed", resize, &[TEMPLATE, CHANGE]),
            (
                "ready for the old Machines",
                Simulator::etcdadm_fails,
                &[COLLECT],
            ),
            ("etcd has rolled", Simulator::run_etcd, &[PUBLISH]),
            ("status of an older spec", Simulator::topology_acts, &[]),
            ("status that lags", |w| w.control_plane_acts(true), &[]),
            (
                "control plane has rolled",
                Simulator::run_control_plane,
                &[RETIRE_OLD],
            ),
            (
                "changed again",
                |w| w.edit(MANAGED, &json!({"version": "3.6.4"})),
                &[],
            ),
            ("old members are going", |w| w.etcdadm_acts()(w), &[]),
            (
                "old members are gone",
                Simulator::run_etcd,
                &[TEMPLATE, CHANGE],
            ),
        ],
    );
}

#[test]
fn scaling_down_waits_for_the_control_plane() {
    let mark = "patch the metadata of Machine etcd-n, to mark the etcd members to remove";
    let shrink = "patch EtcdadmCluster etcd, to remove the surplus members";
    let mut simulator = play(
        running(),
        &[
            (
                "up",
                |w| w.edit(MANAGED, &json!({"replicas": 5})),
                &[CHANGE],
            ),
            ("five members", Simulator::run_etcd, &[PUBLISH]),
            ("in use", Simulator::run_control_plane, &[]),
        ],
    );
    let domains = ["a", "a", "a", "b", "c"];
    for (machine, domain) in simulator.members().iter().zip(domains) {
        simulator.patch(
            "Machine",
            Object(machine).name(),
            &json!({"spec": {"failureDomain": domain}}),
        );
    }
    let simulator = play(
        simulator,
        &[
            (
                "down",
                |w| w.edit(MANAGED, &json!({"replicas": 3})),
                &[PUBLISH],
            ),
            (
                "three in use",
                Simulator::run_control_plane,
                &[mark, mark, shrink],
            ),
            ("three members", Simulator::run_etcd, &[]),
        ],
    );
    let members = simulator.members().into_iter();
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
            ("replaced", Simulator::run_etcd, &[PUBLISH]),
        ],
    );
}

#[test]
fn a_running_cluster_gets_its_endpoints_back_whatever_etcd_does() {
    let changed = play(running(), &[("changed", resize, &[TEMPLATE, CHANGE])]);
    for mut simulator in [running(), changed] {
        let before = simulator.annotation();
        for stale in [
            json!(null),
            json!("pending"),
            json!("https://192.0.2.9:2379"),
            json!("?"),
        ] {
            simulator.edit("Cluster.metadata.annotations", &json!({ANNOTATION: stale}));
            assert_eq!(simulator.reconcile(), [PUBLISH]);
            assert_eq!(simulator.annotation(), before);
        }
    }
}

#[test]
fn a_users_pause_stays() {
    let mut simulator = Simulator::new();
    let paused = json!({"metadata": {"annotations": {PAUSED: ""}}});
    simulator.edit(TOPOLOGY, &paused);
    simulator.run_all();
    assert_eq!(simulator.configured().as_array().unwrap().len(), 3);
    assert_eq!(simulator.one(KCP)["metadata"]["annotations"][PAUSED], "");
}

#[test]
fn a_copy_of_another_cluster_does_not_use_its_etcd() {
    let mut simulator = Simulator::new();
    simulator.edit(
        "Cluster.metadata.annotations",
        &json!({ANNOTATION: running().annotation()}),
    );
    assert_eq!(simulator.reconcile(), [HOLD, TEMPLATE, CREATE]);
}

#[test]
fn a_mistyped_image_is_mended_by_starting_again() {
    let afresh = "delete EtcdadmCluster etcd, to create etcd again";
    play(
        Simulator::new(),
        &[
            (
                "mistyped",
                |w| w.edit(DETAILS, &json!({"image": {"name": BAD_IMAGE}})),
                &[HOLD, TEMPLATE, CREATE],
            ),
            ("stuck", Simulator::run_all, &[]),
            (
                "mended",
                |w| w.edit(DETAILS, &json!({"image": {"name": "good"}})),
                &[afresh],
            ),
            ("gone", Simulator::run_etcd, &[TEMPLATE, CREATE]),
        ],
    );
}

#[test]
fn starting_again_keeps_the_ca_that_the_controller_trusts() {
    let mut simulator = Simulator::new();
    simulator.reconcile();
    let owned = json!({"metadata": {"ownerReferences": [{"kind": "EtcdadmCluster"}]}});
    simulator.create("Secret", CA_KEY, owned);
    resize(&mut simulator);
    let writes = simulator.reconcile();
    assert!(writes[0].ends_with("to keep etcd's CA"), "{writes:?}");
    assert!(writes[1].ends_with("to create etcd again"), "{writes:?}");
    let owners = &simulator.get("Secret", CA_KEY).unwrap()["metadata"]["ownerReferences"];
    assert_eq!(
        (&owners[0]["kind"], &owners[1]),
        (&json!("Cluster"), &Value::Null)
    );
}

#[test]
fn the_ca_of_another_cluster_is_not_used() {
    let mut simulator = Simulator::new();
    let labels = json!({"cluster.x-k8s.io/cluster-name": "managed-etcd-managed"});
    simulator.create("Secret", CA_KEY, json!({"metadata": {"labels": labels}}));
    assert_eq!(simulator.reconcile(), [HOLD]);
    assert_eq!(simulator.codes(), ["name-taken"]);
}

#[test]
fn stale_endpoints_that_reached_the_control_plane_are_not_kept() {
    let mut simulator = running();
    let (current, stale) = (simulator.annotation(), "https://192.0.2.99:2379");
    simulator.edit("EtcdadmCluster.status", &json!({"ready": false}));
    simulator.edit("Cluster.metadata.annotations", &json!({ANNOTATION: stale}));
    let etcd = format!("{KCP}.spec.kubeadmConfigSpec.clusterConfiguration.etcd.external");
    simulator.edit(&etcd, &json!({"endpoints": [stale]}));
    assert_eq!(simulator.reconcile(), [PUBLISH]);
    assert_eq!(simulator.annotation(), current);
}

#[test]
fn after_a_restore_members_join_before_the_controller_runs() {
    let restore: Step = |simulator| {
        simulator.edit("Cluster", &json!({"status": null}));
        simulator.edit(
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
        let simulator = play(running.clone(), &[(code, step, &[])]);
        assert_eq!(simulator.codes(), [code]);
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
    let simulator = play(
        Simulator::new(),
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
        simulator.one("Cluster")["spec"]["topology"].get("controlPlane"),
        None
    );
}

#[test]
fn etcd_is_deleted_after_the_hooks_and_the_workers() {
    let finish = "patch the metadata of EtcdadmCluster etcd, to finish its deletion";
    let mut simulator = running();
    let labels = json!({"cluster.x-k8s.io/cluster-name": CLUSTER});
    play(
        simulator.clone(),
        &[("hooks", |w| w.delete("Cluster", CLUSTER), &[])],
    );
    simulator.create("Machine", "worker", json!({"metadata": {"labels": labels}}));
    play(
        simulator,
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

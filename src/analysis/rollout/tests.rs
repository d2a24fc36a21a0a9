use serde_json::{Value, json};

use super::approval::Edit;
use super::release::{APPROVED, RELEASING};
use super::status::{State, Status};
use super::window::Window;
use crate::base::json;
use crate::capi::labels::DEPLOYMENT_NAME;
use crate::engine::pins;
use crate::resources::plan::Write;
use crate::testing::{edit, example};

#[test]
fn a_window_follows_the_clocks_of_its_zone() {
    let cases = [
        // A Saturday in winter, and one in summer.
        (
            "Sat 02:00-06:00 Europe/Berlin",
            "2027-01-02T00:59:00Z",
            false,
        ),
        (
            "Sat 02:00-06:00 Europe/Berlin",
            "2027-01-02T01:00:00Z",
            true,
        ),
        (
            "Sat 02:00-06:00 Europe/Berlin",
            "2027-01-02T05:00:00Z",
            false,
        ),
        (
            "Sat 02:00-06:00 Europe/Berlin",
            "2027-07-03T00:00:00Z",
            true,
        ),
        (
            "Sat 02:00-06:00 Europe/Berlin",
            "2027-07-03T04:30:00Z",
            false,
        ),
        // It goes on into Monday, and does not open on that day.
        ("Sun 22:00-04:00 UTC", "2027-01-04T03:59:00Z", true),
        ("Sun 22:00-04:00 UTC", "2027-01-04T22:30:00Z", false),
        ("Fri-Mon 00:00-24:00 UTC", "2027-01-04T23:59:00Z", true),
        ("Fri-Mon 00:00-24:00 UTC", "2027-01-05T00:00:00Z", false),
        (
            " tuesday, SAT  9:00-17:00 asia/kolkata\n",
            "2027-01-02T03:30:00Z",
            true,
        ),
    ];
    for (text, now, is_open) in cases {
        let window: Window = text.parse().unwrap();
        assert_eq!(
            window.is_open(now.parse().unwrap()),
            is_open,
            "{text} at {now}"
        );
    }
}

#[test]
fn a_window_that_cannot_be_read_names_the_cause() {
    let cases = [
        ("", "must have days"),
        ("Sat 02:00-06:00", "must have days"),
        ("02:00-06:00 UTC", "must have days"),
        ("Sat 02:00-06:60 UTC", "hours such as"),
        ("Sat 02:00-25:00 UTC", "hours such as"),
        ("Sat 02:00-02:00 UTC", "must start before it ends"),
        ("Sät 02:00-06:00 UTC", "unknown day"),
        ("Sat 02:00-06:00 Europe/Bonn", "unknown time zone"),
    ];
    for (text, cause) in cases {
        let error = text.parse::<Window>().err().unwrap();
        assert!(error.contains(cause), "{text}: {error}");
    }
}

/// The approval of one edit to the Nutanix example, after some others.
fn approval(earlier: &[(&str, Value)], target: &str, patch: &Value) -> Option<String> {
    let mut before = example("nutanix/cluster");
    for (target, patch) in earlier {
        edit(&mut before, target, patch);
    }
    let mut after = before.clone();
    edit(&mut after, target, patch);
    let (old, new) = before
        .iter()
        .zip(&after)
        .find(|(old, new)| old != new)
        .unwrap();
    Edit { old, new }.approval()
}

#[test]
fn an_approval_names_one_edit() {
    let memory = "workerConfig.nutanix.machineDetails.memorySize";
    let pool = "Cluster.spec.topology.workers.machineDeployments.md-0";
    let first = approval(&[], memory, &json!("24Gi"));
    assert!(first.is_some());
    assert_eq!(
        first,
        approval(&[(pool, json!({"replicas": 9}))], memory, &json!("24Gi"))
    );
    assert_ne!(first, approval(&[], memory, &json!("32Gi")));
    assert_ne!(
        first,
        approval(&[(memory, json!("32Gi"))], memory, &json!("24Gi"))
    );
    assert_eq!(approval(&[], pool, &json!({"replicas": 9})), None);
    assert_eq!(
        approval(&[], "Cluster.spec", &json!({"paused": true})),
        None
    );
    assert_eq!(
        approval(&[], "ClusterClass.metadata", &json!({"labels": {"a": "b"}})),
        None
    );
    let keys = json!({"annotations": {"topopatch.io/registry-secret-keys": r#"{"a":["ca.crt"]}"#}});
    assert_eq!(approval(&[], "Cluster.metadata", &keys), None);
}

/// A Cluster with the frozen pin of `md-0`, and that pool.
struct Live {
    cluster: Value,
    pool: Value,
    size: u64,
    sets: Vec<Value>,
}

impl Live {
    fn new() -> Self {
        let pins = pins::decode(include_str!("../../../tests/frozen/pins-format-1.txt")).unwrap();
        Self {
            cluster: json!({
                "apiVersion": "cluster.x-k8s.io/v1beta2",
                "kind": "Cluster",
                "metadata": {"name": "demo", "annotations": {pins::ANNOTATION: pins::encode(&pins[1..]).unwrap()}},
                "spec": {"topology": {"version": "v1.34.1"}},
                "status": {"conditions": [{"type": "TopologyReconciled", "status": "True"}]},
            }),
            pool: json!({
                "kind": "MachineDeployment",
                "metadata": {"generation": 1, "labels": {DEPLOYMENT_NAME: "md-0"}},
                "spec": {"replicas": 2, "template": {"spec": {"infrastructureRef": {"kind": "ToyTemplate", "name": "a"}}}},
                "status": {"observedGeneration": 1, "replicas": 2, "upToDateReplicas": 2, "availableReplicas": 2},
            }),
            size: 1,
            sets: Vec::new(),
        }
    }

    fn status(&self, holds: Option<bool>) -> Status {
        let template = json!({
            "apiVersion": "infrastructure.cluster.x-k8s.io/v1beta1",
            "kind": "ToyTemplate",
            "metadata": {"name": self.pool["spec"]["template"]["spec"]["infrastructureRef"]["name"], "labels": {DEPLOYMENT_NAME: "md-0"}},
            "spec": {"template": {"spec": {"size": self.size, "added": "by a default"}}},
        });
        Status::of(
            self.cluster.clone(),
            &[self.pool.clone(), template],
            &self.sets,
            |_| holds,
        )
        .unwrap()
    }

    fn store(&mut self, write: Option<Write>) {
        json_patch::merge(&mut self.cluster, &write.unwrap().body);
    }

    fn roll(&mut self, up_to_date: u64) {
        json::set(
            &mut self.pool,
            "spec.template.spec.infrastructureRef.name",
            "b",
        );
        self.pool["status"]["upToDateReplicas"] = up_to_date.into();
        self.size = 2;
    }

    fn annotations(&self) -> Vec<&str> {
        crate::capi::Object(&self.cluster)
            .annotation_keys()
            .collect()
    }
}

#[test]
fn only_a_pin_whose_part_has_rolled_is_dropped() {
    let mut live = Live::new();
    for (holds, state) in [
        (Some(true), State::Held),
        (Some(false), State::Waiting),
        (None, State::Unknown),
    ] {
        let status = live.status(holds);
        assert_eq!(status.pins[0].1, state);
        assert!(status.tidy().unwrap().is_none());
    }
    live.roll(1);
    assert_eq!(live.status(Some(false)).pins[0].1, State::Lapsed);
    assert!(live.status(Some(false)).tidy().unwrap().is_none());
    live.roll(2);
    assert!(live.status(Some(true)).tidy().unwrap().is_none());
    assert!(live.status(None).tidy().unwrap().is_none());
    live.store(live.status(Some(false)).tidy().unwrap());
    assert_eq!(live.annotations(), [""; 0]);
}

#[test]
fn a_release_is_open_until_the_part_has_changed_and_is_healthy() {
    let mut live = Live::new();
    live.store(live.status(Some(true)).approve(|_, _| true));
    assert_eq!(live.annotations(), [pins::ANNOTATION, APPROVED]);
    let status = live.status(Some(true));
    assert!(status.release(|_, _| false).unwrap().is_none());
    live.store(status.release(|pin, _| status.is_approved(pin)).unwrap());
    assert_eq!(live.annotations(), [RELEASING]);

    let progress = |live: &Live| live.status(None).unfinished().pop().map(|(_, text)| text);
    assert!(progress(&live).unwrap().contains("has not started"));
    live.roll(1);
    assert_eq!(progress(&live).unwrap(), "1 of 2 up to date, 2 available");
    assert!(live.status(None).tidy().unwrap().is_none());
    live.roll(2);
    // For a moment, a pool's status still counts the machines of its old MachineSet as up to date.
    live.pool["metadata"]["name"] = json!("pool");
    let owners = json!([{"kind": "MachineDeployment", "name": "pool"}]);
    live.sets = vec![json!({"metadata": {"ownerReferences": owners}, "status": {"replicas": 2}})];
    assert!(progress(&live).is_some());
    live.sets.clear();
    live.store(live.status(None).tidy().unwrap());
    assert_eq!(live.annotations(), [""; 0]);
}

//! Seeded histories in which every actor takes its steps in any order, and topopatch is killed.
//!
//! The models assert that no API server gets the placeholder, that no member in use is removed and
//! that no second etcd is founded. Each history must then come to rest where the variable says.

use std::cell::RefCell;
use std::collections::VecDeque;

use fastrand::Rng;
use rayon::prelude::*;
use serde_json::{Value, json};

use super::etcdadm::{BAD_IMAGE, endpoint};
use super::simulator::{self, CLUSTER, DETAILS, MANAGED, Simulator};
use crate::capi::Object;
use crate::capi::labels::{OUR_PAUSE, PAUSED};
use crate::engine::variables::etcd::{ANNOTATION, PENDING};
use crate::resources::plan::Write;

const HISTORIES: u64 = 24;
const STEPS: usize = 700;

struct History {
    simulator: Simulator,
    rng: Rng,
    /// etcdadm-controller writes its status some time after it has acted.
    status: Option<LateWrite>,
}

type LateWrite = Box<dyn FnOnce(&mut Simulator)>;

impl History {
    fn others_act(&mut self) {
        let simulator = &mut self.simulator;
        match self.rng.u8(..20) {
            0..7 => match self.status.take() {
                Some(write) => write(simulator),
                None => self.status = Some(Box::new(simulator.etcdadm_acts())),
            },
            7 if self.status.is_none() => simulator.etcdadm_fails(),
            8..10 => simulator.member_boots(),
            10 => simulator.topology_acts(),
            11..16 => simulator.control_plane_acts(self.rng.u8(..4) == 0),
            _ => {
                simulator.garbage_goes();
                simulator.cluster_goes();
            }
        }
    }

    fn user_acts(&mut self) {
        let (simulator, rng) = (&mut self.simulator, &mut self.rng);
        let mut replace = |annotation: Option<&str>, pause: Option<&str>| {
            simulator.edit(
                "Cluster.metadata.annotations",
                &json!({ANNOTATION: annotation}),
            );
            let pauses = "Cluster.spec.topology.controlPlane.metadata.annotations";
            simulator.edit(pauses, &json!({PAUSED: pause}));
        };
        match rng.u8(..14) {
            0 | 1 => replace(None, None),
            2 => replace(Some(PENDING), rng.bool().then_some(OUR_PAUSE)),
            3..6 => simulator.edit(DETAILS, &json!({"memorySize": rng.choice(["8Gi", "16Gi"])})),
            6..9 => simulator.edit(MANAGED, &json!({"replicas": rng.choice([1, 3, 5])})),
            9 => {
                let name = rng.choice([BAD_IMAGE, "good", "good"]);
                simulator.edit(DETAILS, &json!({"image": {"name": name}}));
            }
            10 | 11 => simulator.age += 200,
            // The health check replaces a member only while there is a quorum without it.
            _ if simulator.one("EtcdadmCluster")["status"]["ready"] == true => {
                let mut members = simulator.owned();
                members.retain(|machine| !Object(machine).is_deleting());
                if members.len() > 2 {
                    simulator.stop(rng.choice(&members).unwrap());
                }
            }
            _ => {}
        }
    }

    /// The others go on while topopatch reads.
    fn plan(&mut self) -> VecDeque<Write> {
        let (cluster, now) = (self.simulator.one("Cluster"), self.simulator.now());
        let history = RefCell::new(self);
        let changes = simulator::changes(&cluster, now, |query| {
            let mut history = history.borrow_mut();
            if history.rng.u8(..8) == 0 {
                history.others_act();
            }
            query.answer_from(&history.simulator.objects)
        });
        changes.chains.into_iter().flatten().collect()
    }

    fn run(seed: u64, steps: usize) -> Simulator {
        let (simulator, rng) = (Simulator::new(), Rng::with_seed(seed));
        let mut history = Self {
            simulator,
            rng,
            status: None,
        };
        let mut writes = VecDeque::new();
        for _ in 0..steps {
            match history.rng.u8(..100) {
                0..2 => history.user_acts(),
                2..4 => writes.clear(),
                4..16 if writes.is_empty() => writes = history.plan(),
                4..30 => {
                    let write = writes.pop_front();
                    if write.is_some_and(|write| !history.simulator.write(&write)) {
                        writes.clear();
                    }
                }
                _ => history.others_act(),
            }
        }
        if let Some(write) = history.status {
            write(&mut history.simulator);
        }
        history.simulator
    }
}

#[test]
fn every_history_is_safe_and_ends_as_the_variable_says() {
    (0..HISTORIES).into_par_iter().for_each(|seed| {
        let mut simulator = History::run(seed, STEPS);
        simulator.edit(DETAILS, &json!({"image": {"name": "good"}}));
        simulator.run_all();

        let cluster = simulator.one("Cluster");
        let managed = &cluster["spec"]["topology"]["variables"][0]["value"]["etcd"]["managed"];
        let mut endpoints: Vec<_> = simulator.members().iter().map(endpoint).collect();
        endpoints.sort();
        assert_eq!(managed["replicas"], endpoints.len(), "seed {seed}");
        assert_eq!(simulator.configured(), json!(endpoints), "seed {seed}");
        let [template] = &simulator.all("NutanixMachineTemplate")[..] else {
            panic!("seed {seed} does not leave one template");
        };
        let size = &managed["nutanix"]["machineDetails"]["memorySize"];
        assert_eq!(template["spec"]["template"]["spec"]["memorySize"], *size);
        let is_current = |m: &Value| m["spec"]["madeFrom"] == template["metadata"]["name"];
        assert!(simulator.members().iter().all(is_current), "seed {seed}");
        assert_eq!(simulator.all("KubeadmConfig").len(), 2, "seed {seed}");
    });
}

#[test]
fn deletion_at_any_moment_leaves_nothing() {
    (0..HISTORIES).into_par_iter().for_each(|seed| {
        let mut simulator = History::run(seed, 10 * usize::try_from(seed).unwrap());
        simulator.delete("Cluster", CLUSTER);
        simulator.run_all();
        assert_eq!(simulator.objects, Vec::<Value>::new(), "seed {seed}");
    });
}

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
use super::world::{self, CLUSTER, DETAILS, MANAGED, World};
use crate::engine::variables::PAUSED;
use crate::engine::variables::etcd::{ANNOTATION, PENDING};
use crate::resources::plan::Write;
use crate::resources::plan::etcd::endpoints::OUR_PAUSE;
use crate::resources::plan::subject::is_deleting;

const HISTORIES: u64 = 24;
const STEPS: usize = 700;

struct History {
    world: World,
    rng: Rng,
    /// etcdadm-controller writes its status some time after it has acted.
    status: Option<LateWrite>,
}

type LateWrite = Box<dyn FnOnce(&mut World)>;

impl History {
    fn others_act(&mut self) {
        let world = &mut self.world;
        match self.rng.u8(..20) {
            0..7 => match self.status.take() {
                Some(write) => write(world),
                None => self.status = Some(Box::new(world.etcdadm_acts())),
            },
            7 if self.status.is_none() => world.etcdadm_fails(),
            8..10 => world.member_boots(),
            10 => world.topology_acts(),
            11..16 => world.control_plane_acts(self.rng.u8(..4) == 0),
            _ => {
                world.garbage_goes();
                world.cluster_goes();
            }
        }
    }

    fn user_acts(&mut self) {
        let (world, rng) = (&mut self.world, &mut self.rng);
        let mut replace = |annotation: Option<&str>, pause: Option<&str>| {
            world.edit(
                "Cluster.metadata.annotations",
                &json!({ANNOTATION: annotation}),
            );
            let pauses = "Cluster.spec.topology.controlPlane.metadata.annotations";
            world.edit(pauses, &json!({PAUSED: pause}));
        };
        match rng.u8(..12) {
            0 | 1 => replace(None, None),
            2 => replace(Some(PENDING), rng.bool().then_some(OUR_PAUSE)),
            3..6 => world.edit(DETAILS, &json!({"memorySize": rng.choice(["8Gi", "16Gi"])})),
            6..9 => world.edit(MANAGED, &json!({"replicas": rng.choice([1, 3, 5])})),
            9 => {
                let name = rng.choice([BAD_IMAGE, "good", "good"]);
                world.edit(DETAILS, &json!({"image": {"name": name}}));
            }
            // The health check replaces a member only while there is a quorum without it.
            _ if world.one("EtcdadmCluster")["status"]["ready"] == true => {
                let mut members = world.owned();
                members.retain(|machine| !is_deleting(machine));
                if members.len() > 2 {
                    world.stop(rng.choice(&members).unwrap());
                }
            }
            _ => {}
        }
    }

    /// The others go on while topopatch reads.
    fn plan(&mut self) -> VecDeque<Write> {
        let cluster = self.world.one("Cluster");
        let history = RefCell::new(self);
        let changes = world::changes(&cluster, |query| {
            let mut history = history.borrow_mut();
            if history.rng.u8(..8) == 0 {
                history.others_act();
            }
            query.answer_from(&history.world.objects)
        });
        changes.chains.into_iter().flatten().collect()
    }

    fn run(seed: u64, steps: usize) -> World {
        let (world, rng) = (World::new(), Rng::with_seed(seed));
        let mut history = Self {
            world,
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
                    if write.is_some_and(|write| !history.world.write(&write)) {
                        writes.clear();
                    }
                }
                _ => history.others_act(),
            }
        }
        if let Some(write) = history.status {
            write(&mut history.world);
        }
        history.world
    }
}

#[test]
fn every_history_is_safe_and_ends_as_the_variable_says() {
    (0..HISTORIES).into_par_iter().for_each(|seed| {
        let mut world = History::run(seed, STEPS);
        world.edit(DETAILS, &json!({"image": {"name": "good"}}));
        world.run_all();

        let cluster = world.one("Cluster");
        let managed = &cluster["spec"]["topology"]["variables"][0]["value"]["etcd"]["managed"];
        let mut endpoints: Vec<_> = world.members().iter().map(endpoint).collect();
        endpoints.sort();
        assert_eq!(managed["replicas"], endpoints.len(), "seed {seed}");
        assert_eq!(world.configured(), json!(endpoints), "seed {seed}");
        let [template] = &world.all("NutanixMachineTemplate")[..] else {
            panic!("seed {seed} does not leave one template");
        };
        let size = &managed["nutanix"]["machineDetails"]["memorySize"];
        assert_eq!(template["spec"]["template"]["spec"]["memorySize"], *size);
        let is_current = |m: &Value| m["spec"]["madeFrom"] == template["metadata"]["name"];
        assert!(world.members().iter().all(is_current), "seed {seed}");
        assert_eq!(world.all("KubeadmConfig").len(), 2, "seed {seed}");
    });
}

#[test]
fn deletion_at_any_moment_leaves_nothing() {
    (0..HISTORIES).into_par_iter().for_each(|seed| {
        let mut world = History::run(seed, 10 * usize::try_from(seed).unwrap());
        world.delete("Cluster", CLUSTER);
        world.run_all();
        assert_eq!(world.objects, Vec::<Value>::new(), "seed {seed}");
    });
}

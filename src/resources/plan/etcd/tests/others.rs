//! Models of Cluster API's controllers, around the real generator.

use serde_json::{Value, json};

use super::simulator::{self, CLUSTER, Simulator};
use crate::base::json::items;
use crate::capi::Object;
use crate::capi::labels::CONTROL_PLANE_LABEL;
use crate::capi::labels::PAUSED;
use crate::engine::etcd::Machines;
use crate::engine::generators::nutanix::managed_etcd::GENERATOR;
use crate::engine::template::{Role, Template};
use crate::engine::variables::etcd::{MEMBER_LABEL, PLACEHOLDER};

pub(super) const KCP: &str = "KubeadmControlPlane";
const REPLICAS: usize = 2;

impl Simulator {
    /// Makes an object that is collected with the `owner` of the same name.
    pub(super) fn own(&mut self, owner: &str, kind: &str, name: &str, mut object: Value) {
        let uid = &self.get(owner, name).unwrap()["metadata"]["uid"];
        object["metadata"]["ownerReferences"] = json!([{"kind": owner, "uid": uid}]);
        self.create(kind, name, object);
    }

    pub(super) fn configured(&self) -> Value {
        let spec = &self.one(KCP)["spec"]["kubeadmConfigSpec"];
        spec["clusterConfiguration"]["etcd"]["external"]["endpoints"].clone()
    }

    /// Applies the topology, unless patching fails.
    pub(super) fn topology_acts(&mut self) {
        let cluster = self.one("Cluster");
        if cluster.is_null() || Object(&cluster).is_deleting() {
            return;
        }
        let pause = &cluster["spec"]["topology"]["controlPlane"]["metadata"]["annotations"][PAUSED];
        let subject = simulator::subject(&cluster);
        let machines = Machines::of(&subject.for_generators(), &subject.configs[0]);
        let mut item = machines.unwrap().unwrap().item;
        (item.r#type.role, item.is_paused) = (Role::ControlPlane, !pause.is_null());
        let mut template = Template::new(&item.id, &item.r#type, Value::Null);
        if (GENERATOR.apply)(&item, &mut template).is_err() {
            return;
        }
        if self.get(KCP, CLUSTER).is_none() {
            let rollout = json!({"before": {"certificatesExpiryDays": 30}});
            let spec = json!({"replicas": REPLICAS, "rollout": rollout});
            let made = json!({"metadata": {"finalizers": ["kcp"]}, "spec": spec});
            self.own("Cluster", KCP, CLUSTER, made);
            self.edit("Cluster.spec.controlPlaneRef", &json!({"name": CLUSTER}));
        }
        let spec = &template.spec()["template"]["spec"];
        self.patch(
            KCP,
            CLUSTER,
            &json!({"metadata": {"annotations": {PAUSED: pause}}, "spec": spec}),
        );
    }

    /// Makes or deletes one Machine. With `lags`, the status takes all of them for up to date.
    pub(super) fn control_plane_acts(&mut self, lags: bool) {
        let kcp = self.one(KCP);
        if kcp.is_null() || !kcp["metadata"]["annotations"][PAUSED].is_null() {
            return;
        }
        let machines = self.machines(CONTROL_PLANE_LABEL);
        if Object(&kcp).is_deleting() {
            return self.finalize(&kcp);
        }
        assert_ne!(
            self.configured()[0],
            PLACEHOLDER,
            "the placeholder is in use"
        );
        let spec = &kcp["spec"]["kubeadmConfigSpec"];
        let is_outdated =
            |m: &&Value| self.get("KubeadmConfig", Object(m).name()).unwrap()["spec"] != *spec;
        let outdated: Vec<_> = machines.iter().filter(is_outdated).collect();
        let status = json!({
            "observedGeneration": kcp["metadata"]["generation"],
            "replicas": machines.len(),
            "upToDateReplicas": machines.len() - if lags { 0 } else { outdated.len() },
        });
        self.patch(KCP, CLUSTER, &json!({"status": status}));
        if lags {
            return;
        }
        if machines.len() < REPLICAS + outdated.len().min(1) {
            let name = format!("{CLUSTER}-{:04}", self.clock);
            let metadata = json!({
                "labels": {CONTROL_PLANE_LABEL: "", "cluster.x-k8s.io/cluster-name": CLUSTER},
                "ownerReferences": [{"kind": KCP, "uid": kcp["metadata"]["uid"]}],
                "finalizers": ["machine"],
            });
            let bootstrap = json!({"bootstrap": {"configRef": {"name": name}}});
            self.create(
                "Machine",
                &name,
                json!({"metadata": metadata, "spec": bootstrap}),
            );
            self.own("Machine", "KubeadmConfig", &name, json!({"spec": spec}));
        } else if machines.len() > REPLICAS {
            self.delete(
                "Machine",
                Object(outdated.first().unwrap_or(&&machines[0])).name(),
            );
        }
    }

    /// Ends the deletion of Machines, and collects what has lost its owner.
    pub(super) fn garbage_goes(&mut self) {
        for machine in self
            .all("Machine")
            .iter()
            .filter(|m| Object(m).is_deleting())
        {
            self.stop(machine);
            self.finalize(machine);
        }
        for object in self.objects.clone() {
            let exists = |owner: &Value| {
                self.objects
                    .iter()
                    .any(|o| o["metadata"]["uid"] == owner["uid"])
            };
            if !items(&object["metadata"]["ownerReferences"])
                .iter()
                .all(exists)
            {
                self.delete(object["kind"].as_str().unwrap(), Object(&object).name());
            }
        }
    }

    /// One step in the deletion of the Cluster, which adopts disowned Machines.
    pub(super) fn cluster_goes(&mut self) {
        let cluster = self.one("Cluster");
        if !Object(&cluster).is_deleting() {
            return;
        }
        let passed = json!({"runtime.cluster.x-k8s.io/ok-to-delete": ""});
        self.edit("Cluster.metadata.annotations", &passed);
        let members = self.machines(MEMBER_LABEL);
        for machine in members
            .iter()
            .filter(|m| m["metadata"]["ownerReferences"].is_null())
        {
            self.delete("Machine", Object(machine).name());
        }
        match self.get(KCP, CLUSTER) {
            _ if !members.is_empty() => {}
            Some(_) => self.delete(KCP, CLUSTER),
            None => self.finalize(&cluster),
        }
    }

    /// Runs the controllers of etcd, without topopatch, until they rest.
    pub(super) fn run_etcd(&mut self) {
        self.until_rest(|simulator| {
            simulator.etcdadm_acts()(simulator);
            simulator.member_boots();
            simulator.garbage_goes();
        });
    }

    pub(super) fn run_control_plane(&mut self) {
        self.until_rest(|simulator| {
            simulator.topology_acts();
            simulator.control_plane_acts(false);
            simulator.garbage_goes();
        });
    }

    pub(super) fn run_all(&mut self) {
        self.until_rest(|simulator| {
            simulator.reconcile();
            simulator.run_etcd();
            simulator.run_control_plane();
            simulator.cluster_goes();
        });
    }

    fn until_rest(&mut self, round: impl Fn(&mut Self)) {
        for _ in 0..100 {
            let before = self.clock;
            round(self);
            if self.clock == before {
                return;
            }
        }
        panic!("there is no rest");
    }
}

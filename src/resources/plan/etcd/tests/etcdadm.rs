//! Models of etcdadm-controller v1.0.27, and of its Machines. They assert what must always hold.

use serde_json::{Value, json};

use super::simulator::{CLUSTER, ETCD, Simulator};
use crate::base::json::text;
use crate::capi::Object;
use crate::engine::variables::etcd::MEMBER_LABEL;
use crate::resources::plan::condition::status as condition;
use crate::resources::plan::etcd::members::{DELETE_MACHINE, has_etcdadm_owner};

const RETIRE: &str = "controlplane.cluster.x-k8s.io/upgrade-complete";
/// No machine boots from it.
pub(super) const BAD_IMAGE: &str = "mistyped";
const KIND: &str = "EtcdadmCluster";

pub(super) fn endpoint(machine: &Value) -> String {
    let address = text(&machine["status"]["addresses"][0]["address"]);
    format!("https://{address}:2379")
}

impl Simulator {
    pub(super) fn owned(&self) -> Vec<Value> {
        self.members()
            .into_iter()
            .filter(has_etcdadm_owner)
            .collect()
    }

    fn is_healthy(&self, machine: &Value) -> bool {
        self.processes.contains(&endpoint(machine))
    }

    /// One reconcile, less its status. It returns the function that writes that.
    pub(super) fn etcdadm_acts(&mut self) -> impl FnOnce(&mut Self) + use<> {
        let etcd = self.one(KIND);
        // The infrastructure is made with the control plane.
        let has_infrastructure = !self.one("Cluster")["spec"]["controlPlaneRef"].is_null();
        let is_rolling =
            (has_infrastructure && has_owner(&etcd)).then(|| self.change_members(&etcd));
        let mut status = self.status(&etcd);
        if let Some(is_rolling) = is_rolling {
            let up_to_date = if is_rolling { "False" } else { "True" };
            status["conditions"] =
                json!([{"type": "EtcdMachinesSpecUpToDate", "status": up_to_date}]);
            status["ready"] = json!(status["ready"] == true && !is_rolling);
        }
        move |simulator| {
            if is_rolling.is_some()
                && simulator.one(KIND)["metadata"]["uid"] == etcd["metadata"]["uid"]
            {
                simulator.patch(KIND, ETCD, &json!({"status": status}));
            }
        }
    }

    /// A reconcile that fails at its start still writes the status.
    pub(super) fn etcdadm_fails(&mut self) {
        let status = self.status(&self.one(KIND));
        self.patch(KIND, ETCD, &json!({"status": status}));
    }

    fn status(&mut self, etcd: &Value) -> Value {
        let healthy = self.owned().into_iter().filter(|m| self.is_healthy(m));
        let healthy: Vec<_> = healthy.collect();
        for machine in &healthy {
            let label = json!({"metadata": {"labels": {"cluster.x-k8s.io/etcd-ready": "true"}}});
            self.patch("Machine", Object(machine).name(), &label);
        }
        let is_ready =
            etcd["spec"]["replicas"] == healthy.len() && self.owned().len() == healthy.len();
        let mut status =
            json!({"observedGeneration": etcd["metadata"]["generation"], "ready": is_ready});
        if is_ready {
            let mut endpoints: Vec<_> = healthy.iter().map(endpoint).collect();
            endpoints.sort();
            status["endpoints"] = json!(endpoints.join(","));
        }
        status
    }

    /// Whether a rollout is under way.
    fn change_members(&mut self, etcd: &Value) -> bool {
        let (all, owned) = (self.members(), self.owned());
        if Object(etcd).is_deleting() {
            if all.is_empty() {
                self.finalize(etcd);
            }
            for machine in &all {
                self.delete("Machine", Object(machine).name());
            }
            return false;
        }
        self.patch(
            KIND,
            ETCD,
            &json!({"metadata": {"finalizers": ["etcdcluster.cluster.x-k8s.io"]}}),
        );
        if !etcd["metadata"]["annotations"][RETIRE].is_null() {
            if all.len() > owned.len() {
                all.iter()
                    .filter(|m| !has_etcdadm_owner(m))
                    .for_each(|m| self.remove_member(m));
                return false;
            }
            self.patch(
                KIND,
                ETCD,
                &json!({"metadata": {"annotations": {RETIRE: null}}}),
            );
        }
        let replicas = usize::try_from(etcd["spec"]["replicas"].as_u64().unwrap()).unwrap();
        let template = text(&etcd["spec"]["infrastructureTemplate"]["name"]);
        let is_current = |machine: &&Value| machine["spec"]["madeFrom"] == template;
        if let Some(outdated) = owned
            .iter()
            .find(|m| !is_current(m) && !Object(m).is_deleting())
        {
            let newest = owned.iter().rfind(is_current);
            let is_at_limit = all.iter().filter(is_current).count() > replicas;
            if is_at_limit || newest.is_some_and(|machine| !self.is_healthy(machine)) {
                return true;
            }
            if owned.len() >= replicas.max(2) {
                let disowned = json!({"metadata": {"ownerReferences": null}});
                self.patch("Machine", Object(outdated).name(), &disowned);
            } else {
                self.add_member(etcd, template);
            }
            return true;
        }
        if owned.len() > replicas {
            let is_marked = |m: &&Value| !m["metadata"]["annotations"][DELETE_MACHINE].is_null();
            self.remove_member(owned.iter().find(is_marked).unwrap_or(&owned[0]));
        } else if owned.is_empty()
            || (owned.len() < replicas && etcd["status"]["initialized"] == true)
        {
            self.add_member(etcd, template);
        }
        false
    }

    fn add_member(&mut self, etcd: &Value, template: &str) {
        let Some(made_from) = self.get("NutanixMachineTemplate", template) else {
            panic!("the template {template} was deleted too early");
        };
        let image = made_from["spec"]["template"]["spec"]["image"]["name"].clone();
        let name = format!("{ETCD}-n-{:010}", self.clock);
        let owners = json!([{"kind": KIND, "uid": etcd["metadata"]["uid"]}]);
        let labels = json!({MEMBER_LABEL: ETCD, "cluster.x-k8s.io/cluster-name": CLUSTER});
        let machine = json!({
            "metadata": {"labels": labels, "ownerReferences": owners, "finalizers": ["machine"]},
            "spec": {"infrastructureRef": {"name": name}, "madeFrom": template, "image": image},
        });
        self.create("Machine", &name, machine);
        let annotations = json!({"cluster.x-k8s.io/cloned-from-name": template});
        self.own(
            "Machine",
            "NutanixMachine",
            &name,
            json!({"metadata": {"annotations": annotations}}),
        );
    }

    fn remove_member(&mut self, machine: &Value) {
        let at = json!(endpoint(machine));
        for user in [self.all("KubeadmConfig"), self.all("KubeadmControlPlane")].concat() {
            let is_used = user.to_string().contains(&at.to_string());
            assert!(
                !(is_used && self.is_healthy(machine)),
                "{at} is removed while {} uses it",
                Object(&user).name()
            );
        }
        self.stop(machine);
    }

    /// As the health check does to a member that has died.
    pub(super) fn stop(&mut self, machine: &Value) {
        self.processes.retain(|at| *at != endpoint(machine));
        self.delete("Machine", Object(machine).name());
    }

    /// Boots the oldest Machine that can.
    pub(super) fn member_boots(&mut self) {
        let can_boot = |m: &Value| {
            m["status"].is_null() && m["spec"]["image"] != BAD_IMAGE && !Object(m).is_deleting()
        };
        let etcd = self.one(KIND);
        let machine = self.members().into_iter().find(can_boot);
        let Some(machine) = machine.filter(|_| !etcd.is_null() && !Object(&etcd).is_deleting())
        else {
            return;
        };
        let name = Object(&machine).name();
        let joins = condition(&self.one("Cluster"), "ManagedEtcdInitialized") == Some("True");
        assert!(
            joins || self.processes.is_empty(),
            "{name} founds a second etcd"
        );
        assert!(
            !joins || !self.processes.is_empty(),
            "{name} has nothing to join"
        );
        let address = format!("10.0.{}.{}", self.clock / 250, self.clock % 250);
        self.processes.push(format!("https://{address}:2379"));
        let addresses = json!([{"type": "InternalIP", "address": address}]);
        self.patch(
            "Machine",
            name,
            &json!({"status": {"addresses": addresses}}),
        );
    }
}

fn has_owner(etcd: &Value) -> bool {
    !etcd["metadata"]["ownerReferences"].is_null()
}

//! The etcd endpoints that a Cluster's API servers use, or may be about to use.

use serde_json::Value;

use super::is_observed;
use crate::base::json::text;
use crate::capi::kind::Kind;
use crate::capi::labels::{CLUSTER_NAME_LABEL, CONTROL_PLANE_LABEL};
use crate::capi::{Cluster, Object};
use crate::engine::variables::etcd::{Endpoints, Published};
use crate::resources::plan::{Observed, Subject};

/// Up to Cluster API v1.11, a Machine that joined has its configuration here.
const CONFIGURATION: &str = "controlplane.cluster.x-k8s.io/kubeadm-cluster-configuration";

pub(super) struct ControlPlane<'a> {
    /// Whether the Cluster refers to a control plane. A restore may not have brought that back yet.
    is_named: bool,
    pub(super) object: Option<&'a Value>,
    /// The control plane's Machines, including those being deleted, whose API servers may still
    /// run.
    machines: &'a [Value],
}

impl<'a> ControlPlane<'a> {
    pub(super) fn of(subject: &Subject, observed: &'a Observed) -> Self {
        let name = Cluster(subject.object)
            .control_plane_name()
            .unwrap_or_default();
        let is_named = !name.is_empty();
        let labels = [
            (CLUSTER_NAME_LABEL, subject.cluster.name.as_str()),
            (CONTROL_PLANE_LABEL, ""),
        ];
        Self {
            is_named,
            object: is_named
                .then(|| observed.get(Kind::CONTROL_PLANE, name))
                .flatten(),
            machines: observed.labelled(Kind::MACHINE, &labels),
        }
    }

    /// The endpoints in the KubeadmControlPlane's `spec`.
    pub(super) fn configured(&self) -> Option<Published> {
        Published::of_kubeadm(configuration(self.object?))
    }

    /// How many days before their certificates expire its Machines are replaced.
    pub(super) fn renewal_days(&self) -> Option<i32> {
        let spec = &self.object?["spec"];
        // v1beta2, then v1beta1.
        let before = spec["rollout"]
            .get("before")
            .or(spec.get("rolloutBefore"))?;
        before["certificatesExpiryDays"].as_i64()?.try_into().ok()
    }

    pub(super) fn is_stacked(&self) -> bool {
        (self.object).is_some_and(|o| configuration(o)["etcd"]["external"].is_null())
    }

    /// Whether an API server has run, or may start at any moment. etcd then holds data.
    pub(super) fn may_run(&self) -> bool {
        let is_waiting = !self.is_named || self.configured() == Some(Published::Pending);
        !is_waiting || !self.machines.is_empty()
    }

    /// Whether every API server that runs, or is about to, has exactly `endpoints`.
    ///
    /// The status says that no Machine is being made from an older spec. It is computed from
    /// conditions that may lag, so each Machine's own configuration is read too.
    pub(super) fn has_settled_on(&self, endpoints: &Endpoints, observed: &Observed) -> bool {
        let has_them = |found: Option<Published>| {
            found.as_ref().and_then(Published::endpoints) == Some(endpoints)
        };
        let is_rolled_out = |object: &Value| {
            let (status, replicas) = (&object["status"], &object["spec"]["replicas"]);
            // v1beta2, then v1beta1.
            let up_to_date = status
                .get("upToDateReplicas")
                .or(status.get("updatedReplicas"));
            is_observed(object)
                && *replicas == self.machines.len()
                && status["replicas"] == *replicas
                && up_to_date == Some(replicas)
        };
        has_them(self.configured())
            && self.object.is_some_and(is_rolled_out)
            && self
                .machines
                .iter()
                .all(|m| has_them(booted_with(m, observed)))
    }
}

fn configuration(control_plane: &Value) -> &Value {
    &control_plane["spec"]["kubeadmConfigSpec"]["clusterConfiguration"]
}

fn booted_with(machine: &Value, observed: &Observed) -> Option<Published> {
    if let Some(json) = Object(machine).annotation(CONFIGURATION) {
        return Published::of_kubeadm(&serde_json::from_str(json).ok()?);
    }
    let name = text(&machine["spec"]["bootstrap"]["configRef"]["name"]);
    Published::of_kubeadm(
        &observed.get(Kind::KUBEADM_CONFIG, name)?["spec"]["clusterConfiguration"],
    )
}

//! Lets the deletion of a Cluster with managed etcd finish.
//!
//! Cluster API treats the etcd Machines as workers and waits for them to go, but their
//! EtcdadmCluster would be garbage-collected only after the Cluster.

use serde_json::{Value, json};

use super::control_plane::ControlPlane;
use super::{etcdadm_cluster, members};
use crate::base::json::items;
use crate::capi::Object;
use crate::capi::kind::Kind;
use crate::capi::labels::{CLUSTER_NAME_LABEL, CONTROL_PLANE_LABEL};
use crate::capi::labels::{OUR_PAUSE, PAUSED};
use crate::engine::variables::etcd::{ANNOTATION, MANAGED, MEMBER_LABEL};
use crate::resources::plan::{Observed, Subject, Write, condition};

/// Cluster API sets it once every BeforeClusterDelete hook, which may need the cluster, has passed.
const OK_TO_DELETE: &str = "runtime.cluster.x-k8s.io/ok-to-delete";
const FINALIZER: &str = "etcdcluster.cluster.x-k8s.io";

pub(in crate::resources::plan) fn step(subject: &Subject, observed: &Observed) -> Option<Write> {
    // For any other Cluster, topopatch may not even be allowed to look.
    let has_variable = (subject.configs.iter()).any(|c| c.cluster_value(&MANAGED).is_some());
    let may_have_etcd = has_variable || subject.annotation(ANNOTATION).is_some();
    if !may_have_etcd || subject.annotation(OK_TO_DELETE).is_none() {
        return None;
    }
    match etcdadm_cluster(subject, observed).filter(|object| subject.claim(object).is_ok()) {
        Some(object) if Object(object).is_deleting() => finish(subject, observed, object),
        Some(object) => (!has_workers(subject, observed)).then(|| Write::delete(object)),
        // This comes last, because the pause keeps the Cluster from disappearing until etcd is
        // gone.
        None => unpause(subject, observed),
    }
}

fn has_workers(subject: &Subject, observed: &Observed) -> bool {
    let machines = observed.labelled(
        Kind::MACHINE,
        &[(CLUSTER_NAME_LABEL, &subject.cluster.name)],
    );
    machines.iter().any(|machine| {
        let labels = &machine["metadata"]["labels"];
        labels[MEMBER_LABEL].is_null() && labels[CONTROL_PLANE_LABEL].is_null()
    })
}

/// etcdadm-controller removes its finalizer only while the Cluster exists and its infrastructure is
/// ready, and neither of those waits for it. Once it has nothing left to delete, or cannot act, the
/// finalizer could only block the deletion forever. Garbage collection deletes any Machine that is
/// left.
fn finish(subject: &Subject, observed: &Observed, object: &Value) -> Option<Write> {
    let finalizers = || items(&object["metadata"]["finalizers"]).iter();
    finalizers().find(|finalizer| *finalizer == FINALIZER)?;
    let can_act = condition::status(subject.object, "InfrastructureReady") == Some("True");
    if can_act
        && !members::machines(Object(object).name(), observed)
            .iter()
            .all(|machine| Object(machine).is_deleting())
    {
        return None;
    }
    let others: Vec<_> = finalizers().filter(|f| *f != FINALIZER).collect();
    let write = Write::patch(object, &json!({"finalizers": others}))?;
    Some(write.in_order_to("finish its deletion"))
}

/// Unpauses a control plane that still waits for etcd, which would otherwise keep its finalizer.
/// The topology is no longer applied, and a control plane that is being deleted creates no Machine.
fn unpause(subject: &Subject, observed: &Observed) -> Option<Write> {
    let control_plane = ControlPlane::of(subject, observed);
    let object = control_plane
        .object
        .filter(|object| Object(object).is_deleting())?;
    (object["metadata"]["annotations"][PAUSED] == OUR_PAUSE).then_some(())?;
    let write = Write::patch(object, &json!({"annotations": {PAUSED: null}}))?;
    Some(write.in_order_to("let it be deleted"))
}

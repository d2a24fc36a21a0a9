//! The Cluster's annotation, and the pause that goes with it while it is `pending`.
//!
//! One write changes both, so Cluster API gives the KubeadmControlPlane its first real endpoints in
//! the write that lets it start. Anyone may drop or overwrite the annotation, for example by
//! replacing the Cluster. The annotation is then computed again, and never as `pending` once etcd
//! has been ready.

use serde_json::{Value, json};

use super::control_plane::ControlPlane;
use super::members::{self, Etcd};
use super::objects::Objects;
use crate::capi::Cluster;
use crate::capi::labels::{OUR_PAUSE, PAUSED};
use crate::engine::variables::etcd::{ANNOTATION, Endpoints, Published};
use crate::resources::plan::{Subject, Verb, Write};

pub(super) fn published(subject: &Subject) -> Option<Published> {
    Published::parse(subject.annotation(ANNOTATION)?)
}

pub(super) fn publish(
    subject: &Subject,
    wanted: &Objects,
    etcd: &Etcd,
    control_plane: &ControlPlane,
) -> Option<Write> {
    match choose(published(subject).as_ref(), wanted, etcd, control_plane)? {
        Published::Pending => hold(subject),
        ready @ Published::Ready(_) => {
            let write = write(subject, Some(&ready))?;
            Some(write.in_order_to("publish etcd's endpoints"))
        }
    }
}

/// Chooses the annotation's value. Returns `None` if no safe value is known.
fn choose(
    current: Option<&Published>,
    wanted: &Objects,
    etcd: &Etcd,
    control_plane: &ControlPlane,
) -> Option<Published> {
    let configured = control_plane
        .configured()
        .filter(|c| *c != Published::Pending);
    let listed = current.and_then(Published::endpoints);
    let is_within = |members: Endpoints| listed.is_some_and(|listed| listed.is_subset(&members));
    // Each change rolls the control plane, which is wasted on members that are about to go.
    let can_wait =
        !wanted.is_template(etcd.template()) && is_within(members::endpoints(&etcd.owned));
    if etcd.is_ready() && !can_wait {
        let in_use = listed.or(configured.as_ref().and_then(Published::endpoints));
        let [stay, _] = etcd.split(wanted.replicas, in_use);
        return Some(Published::Ready(members::endpoints(stay)));
    }
    let is_waiting = current == Some(&Published::Pending) && !control_plane.may_run();
    if is_waiting || is_within(members::endpoints(etcd.staying())) {
        return current.cloned();
    }
    let never_ready = (!control_plane.may_run()).then_some(Published::Pending);
    // Cluster API may have copied a stale annotation to the control plane already.
    let has_member = |set: &Endpoints| etcd.staying().any(|member| member.is_in(set));
    let reachable = (configured.clone()).filter(|c| c.endpoints().is_some_and(has_member));
    reachable
        .or_else(|| etcd.last_ready())
        .or(configured)
        .or(never_ready)
}

pub(super) fn hold(subject: &Subject) -> Option<Write> {
    let write = write(subject, Some(&Published::Pending))?;
    Some(write.in_order_to("pause the control plane until etcd is ready"))
}

pub(super) fn release(subject: &Subject) -> Option<Write> {
    Some(write(subject, None)?.in_order_to("stop waiting for etcd"))
}

/// The pause is in the topology because a patch cannot set metadata before Cluster API v1.14.
fn write(subject: &Subject, annotation: Option<&Published>) -> Option<Write> {
    let metadata = json!({"annotations": {ANNOTATION: annotation.map(Published::to_string)}});
    let group = Cluster(subject.object).control_plane();
    let pause = group.annotation(PAUSED);
    let change = match (annotation == Some(&Published::Pending), pause) {
        (true, None) => json!({"metadata": {"annotations": {PAUSED: OUR_PAUSE}}}),
        // v1beta2 refuses an empty `metadata`, and an empty `controlPlane`.
        (false, Some(OUR_PAUSE)) => removal(group.0, &["metadata", "annotations", PAUSED]),
        _ => return Write::patch(subject.object, &metadata),
    };
    let changes = json!({"metadata": metadata, "spec": {"topology": {"controlPlane": change}}});
    Write::merge(Verb::Patch, subject.object, changes)
}

/// The merge patch that removes the field at `path`, and each object that this leaves empty.
fn removal(object: &Value, path: &[&str]) -> Value {
    let Some((key, rest)) = path.split_first() else {
        return Value::Null;
    };
    let inner = removal(&object[key], rest);
    if inner.is_null() && object.as_object().is_some_and(|fields| fields.len() == 1) {
        return Value::Null;
    }
    json!({*key: inner})
}

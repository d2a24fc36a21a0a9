//! Changes to the set of members.
//!
//! etcdadm-controller removes a healthy member in two cases. It removes the members that it has
//! disowned when it sees [`RETIRE`], and it removes members at once when `replicas` drops. So each
//! of those two writes waits until no API server lists the members that will be removed.

use serde_json::{Value, json};

use super::control_plane::ControlPlane;
use super::members::{DELETE_MACHINE, Etcd, Member};
use super::objects::Objects;
use super::{endpoints, is_observed, renewal};
use crate::base::finding::Finding;
use crate::capi::Object;
use crate::capi::kind::Kind;
use crate::engine::variables::etcd::{Endpoints, MEMBER_LABEL, Published};
use crate::resources::plan::write::is_owned_by;
use crate::resources::plan::{Observed, Subject, Verb, Write};

/// etcdadm-controller removes the annotation once it has removed the members.
const RETIRE: &str = "controlplane.cluster.x-k8s.io/upgrade-complete";

pub(super) fn step(
    subject: &Subject,
    observed: &Observed,
    wanted: &Objects,
    etcd: &Etcd,
    control_plane: &ControlPlane,
) -> Result<Vec<Write>, Finding> {
    if let Some(write) = Write::adopt(etcd.object, &wanted.etcdadm_cluster(), subject.object) {
        return Ok(vec![write]);
    }
    // While the annotation is set, the first member that a new rollout replaces would be removed
    // instead of disowned.
    if Object(etcd.object).annotation(RETIRE).is_some() {
        return Ok(Vec::new());
    }
    let published = endpoints::published(subject);
    let in_use = published.as_ref().and_then(Published::endpoints);
    let are_unused = |members: &[&Member]| {
        let avoids_them = |in_use: &Endpoints| !members.iter().any(|m| m.is_in(in_use));
        etcd.is_complete()
            && in_use
                .is_some_and(|set| avoids_them(set) && control_plane.has_settled_on(set, observed))
    };

    let old: Vec<_> = etcd
        .disowned
        .iter()
        .filter(|m| !Object(m.machine).is_deleting())
        .collect();
    if !old.is_empty() && etcd.is_ready() && are_unused(&old) {
        let write = Write::patch(etcd.object, &json!({"annotations": {RETIRE: ""}}));
        let write = write.map(|w| w.in_order_to("remove the members that were replaced"));
        return Ok(Vec::from_iter(write));
    }

    let renews = wanted.is_template(etcd.template())
        && renewal::is_due(subject, observed, etcd, control_plane);
    let (template, purpose) = if renews {
        // A template with a new name makes etcdadm-controller replace the members. The date allows
        // one attempt a day.
        let name = format!(
            "{}-{}",
            wanted.template_name,
            subject.now.strftime("%Y%m%d")
        );
        (name, "replace the members before their certificates expire")
    } else {
        (template_name(wanted, etcd), "change the members")
    };
    let mut writes = Vec::from_iter(wanted.ensure_template(subject, observed, &template)?);
    let spec = wanted.spec(&template, wanted.replicas.max(etcd.replicas()));
    if let Some(write) = set_spec(etcd, &spec) {
        writes.push(write.in_order_to(purpose));
        return Ok(writes);
    }

    let [stay, go] = etcd.split(wanted.replicas, in_use);
    if wanted.replicas < etcd.replicas() && are_unused(&go) {
        writes.extend(stay.iter().filter_map(|member| mark(member, false)));
        writes.extend(go.iter().filter_map(|member| mark(member, true)));
        let write = set_spec(etcd, &wanted.spec(&template, wanted.replicas));
        writes.extend(write.map(|w| w.in_order_to("remove the surplus members")));
    } else if is_observed(etcd.object) {
        // A Machine does not need the template that it was made from.
        let labels = [(MEMBER_LABEL, Object(etcd.object).name())];
        let unused = observed
            .labelled(Kind::NUTANIX_TEMPLATE, &labels)
            .iter()
            .filter(|t| {
                Object(t).name() != template
                    && is_owned_by(t, subject.object)
                    && !Object(t).is_deleting()
            });
        writes.extend(unused.map(Write::delete));
    }
    Ok(writes)
}

/// When a change is undone, the members that it disowned match the spec again. etcdadm-controller
/// counts them against its limit on Machines and stalls, so the template then gets a new name.
fn template_name(wanted: &Objects, etcd: &Etcd) -> String {
    let name = &wanted.template_name;
    if wanted.is_template(etcd.template()) {
        etcd.template().to_owned()
    } else if etcd.disowned.iter().any(|m| m.template == Some(name)) {
        format!("{name}-{}", etcd.object["metadata"]["generation"])
    } else {
        name.clone()
    }
}

/// Returns `None` if the object's spec already has everything in `spec`. Added defaults do not
/// count as a difference, and a dropped setting is noticed because it changes the template's name.
fn set_spec(etcd: &Etcd, spec: &Value) -> Option<Write> {
    let mut write = Write::merge(Verb::Patch, etcd.object, json!({"spec": spec}))?;
    remove_others(write.body.get_mut("spec")?, &etcd.object["spec"]);
    Some(write)
}

/// Extends a merge patch so that it removes each field of `existing` that it does not name.
fn remove_others(patch: &mut Value, existing: &Value) {
    if let (Value::Object(patch), Value::Object(existing)) = (patch, existing) {
        for (key, value) in existing {
            remove_others(patch.entry(key).or_insert(Value::Null), value);
        }
    }
}

fn mark(member: &Member, goes: bool) -> Option<Write> {
    (member.is_marked() != goes).then_some(())?;
    let metadata = json!({"annotations": {DELETE_MACHINE: goes.then_some("")}});
    let write = Write::patch(member.machine, &metadata)?;
    Some(write.in_order_to("mark the etcd members to remove"))
}

//! etcd apart from the control plane.
//!
//! For managed etcd this does what the etcdadm controllers expect of EKS Anywhere's fork of Cluster
//! API. It remembers nothing: [`writes`] looks at the objects and returns the next step, and each
//! step ends in a write that a watch reports. Two things always hold.
//!
//! - The placeholder reaches only a paused control plane that has no machine: see [`endpoints`].
//! - No member is removed while an API server may use it: see [`membership`].

mod control_plane;
pub(super) mod creation;
pub(super) mod deletion;
mod endpoints;
pub(super) mod external;
mod join;
mod members;
mod membership;
mod objects;
mod renewal;
#[cfg(test)]
mod tests;

use serde_json::Value;

use super::{Kind, Observed, Plan, Subject, Write};
use crate::base::finding::Finding;
use crate::capi::Object;
use crate::engine::etcd::{self, Machines};
use crate::engine::rules::nutanix::managed_etcd;
use crate::engine::variables::Config;
use crate::engine::variables::etcd::{ANNOTATION, EXTERNAL, PENDING};
use control_plane::ControlPlane;
use members::Etcd;
use objects::Objects;

#[derive(Default)]
pub(super) enum Wanted {
    /// A variable is faulty, so whatever exists stays as it is.
    #[default]
    Unknown,
    Unmanaged,
    Managed(Box<Objects>),
}

impl Wanted {
    pub(super) fn objects(&self) -> Vec<Value> {
        let Self::Managed(objects) = self else {
            return Vec::new();
        };
        let name = &objects.template_name;
        vec![objects.template(name), objects.etcdadm_cluster()]
    }
}

pub(super) fn plan(subject: &Subject, observed: &Observed, plan: &mut Plan) {
    let Some(config) = Config::of_control_plane(&subject.configs) else {
        return;
    };
    let is_external = config.cluster_value(&EXTERNAL).is_some();
    match Machines::of(&subject.for_generators(), config) {
        Ok(None) => {
            external::plan(subject, observed, plan);
            plan.etcd = Wanted::Unmanaged;
        }
        // The patches refuse the two together.
        Ok(Some(_)) if is_external => {}
        Ok(Some(machines)) => {
            let faults = managed_etcd::faults(&machines);
            if faults.is_empty() {
                plan.etcd = Wanted::Managed(Box::new(Objects::of(&subject.cluster, &machines)));
            }
            plan.findings.extend(faults);
        }
        Err(finding) => plan.findings.push(finding),
    }
}

/// The next step, as one chain.
pub(super) fn writes(
    subject: &Subject,
    observed: &Observed,
    wanted: &Wanted,
) -> Result<Vec<Write>, Finding> {
    let wanted = match wanted {
        Wanted::Managed(objects) => objects,
        Wanted::Unmanaged if subject.annotation(ANNOTATION) == Some(PENDING) => {
            return Ok(Vec::from_iter(creation::abandon(subject, observed)));
        }
        Wanted::Unknown | Wanted::Unmanaged => return Ok(Vec::new()),
    };
    let control_plane = ControlPlane::of(subject, observed);
    let existing = etcdadm_cluster(subject, observed);
    existing.map_or(Ok(()), |object| subject.claim(object))?;
    let Some(object) = existing.filter(|o| !Object(o).is_deleting() && !control_plane.is_stacked())
    else {
        return creation::create(subject, observed, wanted, &control_plane);
    };
    let etcd = Etcd::of(object, observed);
    let first = endpoints::publish(subject, wanted, &etcd, &control_plane)
        .or_else(|| creation::start_over(subject, observed, wanted, &etcd, &control_plane));
    if let Some(write) = first {
        return Ok(vec![write]);
    }
    // This must happen before the EtcdadmCluster gets its owner back after a restore and starts to
    // work.
    let mut writes = join::enable(subject, observed, &etcd, &control_plane);
    if writes
        .iter()
        .all(|w| w.kind() != Kind::ETCDADM_CLUSTER.name)
    {
        writes.extend(membership::step(
            subject,
            observed,
            wanted,
            &etcd,
            &control_plane,
        )?);
    }
    Ok(writes)
}

fn etcdadm_cluster<'a>(subject: &Subject, observed: &'a Observed) -> Option<&'a Value> {
    observed.get(Kind::ETCDADM_CLUSTER, &etcd::name(&subject.cluster.name))
}

/// Whether the status is about the spec that the object has now.
fn is_observed(object: &Value) -> bool {
    object["status"]["observedGeneration"] == object["metadata"]["generation"]
}

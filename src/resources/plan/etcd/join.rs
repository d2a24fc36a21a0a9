//! Tells the etcdadm controllers that etcd exists, so that further Machines join it.
//!
//! Without the Cluster's condition, the bootstrap provider makes a new Machine start a second etcd
//! cluster. A restore loses every status, so all of this is checked for as long as the Cluster
//! lives.

use serde_json::json;

use super::control_plane::ControlPlane;
use super::members::{Etcd, Member};
use crate::base::finding::Finding;
use crate::capi::kind::Kind;
use crate::engine::etcd;
use crate::resources::plan::{Observed, Subject, Verb, Write, condition};
use crate::resources::secrets;

const CONDITION: &str = "ManagedEtcdInitialized";
const PURPOSE: &str = "let etcd members join";

/// Returns the writes in the order in which they are needed. The last one lets etcdadm-controller
/// create more Machines.
pub(super) fn enable(
    subject: &Subject,
    observed: &Observed,
    etcd: &Etcd,
    control_plane: &ControlPlane,
) -> Vec<Write> {
    let name = secret_name(subject);
    let existing = observed.get(Kind::SECRET, &name);
    let mut writes = Vec::new();
    // A Machine has an address before it has downloaded etcd, and a failed join is not retried.
    let address = etcd.staying().find_map(Member::answering_address);
    if let Some(address) = address.filter(|_| existing.is_none()) {
        let secret = json!({
            "apiVersion": "v1",
            "kind": Kind::SECRET.name,
            "metadata": secrets::metadata(&subject.cluster, &name),
            "type": "cluster.x-k8s.io/secret",
            "stringData": {"address": address},
        });
        writes.push(Write::make(Verb::Create, secret, subject.object));
    }
    let has_secret = existing.is_some() || address.is_some();
    if (has_secret || control_plane.may_run())
        && condition::status(subject.object, CONDITION) != Some("True")
    {
        let initialized = json!({
            "type": CONDITION,
            "status": "True",
            "reason": "Initialized",
            "message": "",
            // A plan has no clock.
            "lastTransitionTime": etcd.object["metadata"]["creationTimestamp"],
        });
        writes.extend(condition::replace(
            subject.object,
            CONDITION,
            Some(initialized),
        ));
    }
    if has_secret {
        // Despite its name, this field holds the Secret's name.
        let status = json!({"status": {"initialized": true, "initMachineAddress": name}});
        writes.extend(Write::merge(Verb::PatchStatus, etcd.object, status));
    }
    writes.into_iter().map(|w| w.in_order_to(PURPOSE)).collect()
}

/// Undoes [`enable`], so that the first Machine of a new EtcdadmCluster starts a new etcd cluster.
pub(super) fn disable(subject: &Subject, observed: &Observed) -> Result<Vec<Write>, Finding> {
    let secret = observed.get(Kind::SECRET, &secret_name(subject));
    secret.map_or(Ok(()), |secret| subject.claim(secret))?;
    let unset = condition::find(subject.object, CONDITION);
    let unset = unset.and_then(|_| condition::replace(subject.object, CONDITION, None));
    Ok(secret.map(Write::delete).into_iter().chain(unset).collect())
}

fn secret_name(subject: &Subject) -> String {
    format!("{}-init", etcd::name(&subject.cluster.name))
}

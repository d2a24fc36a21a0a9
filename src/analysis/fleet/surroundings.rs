//! The Secrets, ExtensionConfigs and other objects that Clusters depend on, for each side.

use serde_json::Value;

use super::Sources;
use crate::analysis::classes::identity;
use crate::analysis::namesakes::Namesakes;
use crate::capi::{Object, is_cluster};

/// Returns the surrounding objects of the earlier and the later side.
pub(super) fn of(sources: &Sources) -> [Vec<Value>; 2] {
    let earlier: Vec<_> = sources
        .earlier()
        .into_iter()
        .filter(|o| is_surrounding(o))
        .collect();
    let later: Vec<_> = sources
        .later()
        .iter()
        .filter(|o| is_surrounding(o))
        .collect();
    let [before, after] = [&earlier, &later].map(|side| Namesakes::of(side.iter().copied()));
    let [own, _] = sources.own_and_shared();
    let is_whole = sources.is_whole || stands_alone(own, sources.later());
    let stays = |object: &&&Value| {
        let is_dropped = is_whole
            && !Object(object).is_stored()
            && own.as_ptr_range().contains(&std::ptr::from_ref(**object));
        !is_dropped && after.find(identity(object)).is_none()
    };
    // A Secret that only the later side shows is assumed to have existed before.
    let secrets =
        (later.iter()).filter(|o| o["kind"] == "Secret" && before.find(identity(o)).is_none());
    [
        secrets
            .chain(&earlier)
            .map(|object| (*object).clone())
            .collect(),
        earlier
            .iter()
            .filter(stays)
            .chain(&later)
            .map(|object| (*object).clone())
            .collect(),
    ]
}

/// Whether `--to` is a complete state, which means that it has Clusters and needs no class from
/// `--from`.
fn stands_alone(own: &[Value], later: &[Value]) -> bool {
    let is_class = |object: &&Value| object["kind"] == "ClusterClass";
    let classes = Namesakes::of(later.iter().filter(is_class));
    later.iter().any(is_cluster)
        && own
            .iter()
            .filter(is_class)
            .all(|class| classes.find(identity(class)).is_some())
}

/// Whether an extension, or the offline model of topopatch's controller, may read the object.
fn is_surrounding(object: &Value) -> bool {
    let kind = Object(object).kind();
    !kind.ends_with("Template")
        && !matches!(
            kind,
            "Cluster" | "ClusterClass" | "Machine" | "MachineSet" | "KubeadmConfig"
        )
        && !Object(object).is_generated()
}

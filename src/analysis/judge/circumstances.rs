//! Collects the facts that affect a change, other than the rendered objects.

use serde_json::Value;

use super::ClusterState;
use crate::analysis::diff::brakes::Brake;
use crate::analysis::diff::compare::{Circumstances, Edited};
use crate::base::finding::{ObjectId, first_few};
use crate::base::json;
use crate::capi::labels::PAUSED;
use crate::capi::{ClusterClass, Object};

/// The settings of a control plane or a pool that none of CAREN's patches reads.
const NOT_PATCHED: [&str; 7] = [
    "deletion",
    "healthCheck",
    "minReadySeconds",
    "readinessGates",
    "replicas",
    "rollout",
    "taints",
];

pub(super) fn of(old: &ClusterState, new: &ClusterState) -> Circumstances {
    let edited = edited(old, new);
    let doubts = [
        unseen_secrets(old, new),
        other_extension(old, new, edited),
        other_route(old, new),
    ];
    Circumstances {
        edited,
        doubts: doubts
            .into_iter()
            .flatten()
            .map(|reason| (None, reason))
            .collect(),
    }
}

/// Returns the brakes on the class, and on the ExtensionConfigs that it calls.
pub(super) fn brakes(state: &ClusterState) -> Vec<Brake> {
    let class = state.class_object().unwrap_or(&Value::Null);
    let is_extension_paused = ClusterClass(class)
        .handlers()
        .any(|name| state.extensions.is_paused(name));
    let of_class = Object(class).annotation(PAUSED).map(|_| Brake::ClassPaused);
    of_class
        .into_iter()
        .chain(is_extension_paused.then_some(Brake::ExtensionPaused))
        .collect()
}

fn edited(old: &ClusterState, new: &ClusterState) -> Edited {
    let Some((before, after)) = old.class.zip(new.class) else {
        return Edited::Several;
    };
    let is_edited = |is: &&&Value| {
        let is_namesake =
            |was: &Value| was["kind"] == is["kind"] && Object(was).name() == Object(is).name();
        (before.objects.iter())
            .any(|was| !std::ptr::eq(*was, **is) && is_namesake(was) && was["spec"] != is["spec"])
    };
    let mut edits = after
        .objects
        .iter()
        .filter(is_edited)
        .map(|object| ObjectId::of(object).kind);
    match (edits.next().as_deref(), edits.next()) {
        _ if !old.extensions.has_settings_of(new.extensions) => Edited::Several,
        (None, _) => Edited::Cluster,
        (Some("ClusterClass"), None) if old.cluster["spec"] == new.cluster["spec"] => Edited::Class,
        _ => Edited::Several,
    }
}

/// Returns a doubt if a registry's Secret is not in the input. If the Secret holds a CA, the
/// machines' files reference it.
fn unseen_secrets(old: &ClusterState, new: &ClusterState) -> Option<String> {
    let [before, after] = [old, new].map(|state| &state.rendered.assumed_secrets);
    if before == after || new.rendered.objects.is_empty() {
        return None;
    }
    let mut names: Vec<_> = before.iter().chain(after).map(|(name, _)| name).collect();
    names.sort_unstable();
    names.dedup();
    let names = first_few(names.into_iter())?;
    Some(format!(
        "a registry's Secret is not in the input ({names}), and a ca.crt in that Secret would \
         replace machines; add the Secret with -f"
    ))
}

/// Returns a doubt if an ExtensionConfig's server or selector changes. While the selector does not
/// match a namespace, every call fails and edits wait.
fn other_route(old: &ClusterState, new: &ClusterState) -> Option<String> {
    ClusterClass(new.class_object()?)
        .handlers()
        .find_map(|handler| {
            let [was, is] = old.extensions.routes(new.extensions, handler)?;
            let change = if was.address == is.address {
                let may_lift = was.selector != is.selector && !was.selector.is_null();
                may_lift.then_some("changes a namespaceSelector that may have held edits back")?
            } else {
                "names another server, which may give other patches"
            };
            Some(format!("the ExtensionConfig of {handler} {change}"))
        })
}

/// Returns a doubt if topopatch's handlers ran in place of CAREN's, because CAREN reads more of a
/// Cluster than topopatch does.
fn other_extension(old: &ClusterState, new: &ClusterState, edited: Edited) -> Option<String> {
    let differs =
        || edited != Edited::Cluster || patched_from(old.cluster) != patched_from(new.cluster);
    (new.has_stand_in() && differs()).then(|| {
        "the class names CAREN's handlers, and topopatch cannot tell how they patch this change; \
         pass --extension to call CAREN"
            .to_owned()
    })
}

/// Returns the fields of a Cluster that its patches may read.
fn patched_from(cluster: &Value) -> Value {
    let cluster = crate::simulator::normalised(cluster).unwrap_or_default();
    let metadata = &cluster["metadata"];
    let mut spec = cluster["spec"].clone();
    json::take(&mut spec, "paused");
    for groups in ["topology.controlPlane", "topology.workers.*.*"] {
        json::visit(&mut spec, groups, &mut |group, _| {
            for field in NOT_PATCHED {
                json::take(group, field);
            }
        });
    }
    [
        metadata["labels"].clone(),
        metadata["annotations"].clone(),
        spec,
    ]
    .into()
}

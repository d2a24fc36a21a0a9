//! Cluster API's own kinds among the objects of an input.

use serde_json::Value;

use crate::base::finding::{Code, Finding, ObjectId, Place, did_you_mean};
use crate::capi::labels::GROUP;

const KINDS: [&str; 2] = ["Cluster", "ClusterClass"];

pub(super) const MISSPELT_TYPE: Code = Code::error(
    "misspelt-type",
    "The `kind`, or the group in `apiVersion`, looks like a misspelling of a Cluster or a \
     ClusterClass. An API server would refuse the object, so topopatch reports it instead of \
     skipping it as unrelated.",
);

/// Returns a finding for an object that looks like a misspelt Cluster or ClusterClass.
pub(crate) fn misspelt(object: &Value) -> Option<Finding> {
    let (group, kind) = group_and_kind(object);
    let has_topology = object["spec"]["topology"].get("version").is_some();
    let (field, message, help) = match (group == GROUP, KINDS.contains(&kind)) {
        (true, false) => {
            let help = did_you_mean(kind, KINDS)
                .or_else(|| has_topology.then(|| "did you mean \"Cluster\"?".into()))?;
            ("kind", format!("{GROUP} has no kind {kind:?}"), help)
        }
        // Other projects have a `Cluster` too, some in groups of almost this name.
        (false, true) if has_topology || kind == "ClusterClass" => (
            "apiVersion",
            format!("{group:?} is not Cluster API's group"),
            did_you_mean(group, [GROUP])?,
        ),
        _ => return None,
    };
    let place = Place::Object {
        id: ObjectId::of(object),
        field: field.into(),
    };
    Some(MISSPELT_TYPE.at(place, message).help(help))
}

fn group_and_kind(object: &Value) -> (&str, &str) {
    let text = |key: &str| object[key].as_str().unwrap_or_default();
    (
        text("apiVersion").split('/').next().unwrap_or_default(),
        text("kind"),
    )
}

//! Cluster API's own kinds among the objects of an input.

use serde_json::Value;

use crate::base::finding::{Code, Finding, ObjectId, Place, did_you_mean};
use crate::capi::labels::GROUP;

const KINDS: [&str; 2] = ["Cluster", "ClusterClass"];

/// The objects of Flux and Argo CD that lead to further manifests.
const GITOPS: [(&str, &[&str]); 3] = [
    ("kustomize.toolkit.fluxcd.io", &["Kustomization"]),
    ("helm.toolkit.fluxcd.io", &["HelmRelease"]),
    ("argoproj.io", &["Application", "ApplicationSet"]),
];

pub(super) const MISSPELT_TYPE: Code = Code::error(
    "misspelt-type",
    "The `kind`, or the group in `apiVersion`, looks like a misspelling of a Cluster, of a \
     ClusterClass, or of a Flux or Argo CD object that leads to more manifests. An API server \
     would refuse the object, so topopatch reports it instead of skipping it as unrelated.",
);

/// Returns a finding for an object that looks like a misspelling of one that topopatch reads.
pub(crate) fn misspelt(object: &Value) -> Option<Finding> {
    let (group, kind) = group_and_kind(object);
    let has_topology = object["spec"]["topology"].get("version").is_some();
    let of_gitops = GITOPS.iter().find(|(known, _)| *known == group);
    let is_near = |(known, kinds): &&(&str, &[&str])| {
        kinds.contains(&kind) && strsim::osa_distance(known, group) <= 2
    };
    let (field, message, help) = match (group == GROUP, KINDS.contains(&kind)) {
        _ if let Some((_, kinds)) = of_gitops => {
            let help =
                did_you_mean(kind, kinds.iter().copied()).filter(|_| !kinds.contains(&kind))?;
            ("kind", format!("{group} has no kind {kind:?}"), help)
        }
        _ if let Some((known, _)) = GITOPS.iter().find(is_near) => (
            "apiVersion",
            format!("{group:?} is not the group of a {kind}"),
            did_you_mean(group, [*known])?,
        ),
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

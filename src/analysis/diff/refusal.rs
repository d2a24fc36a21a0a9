//! The changes that Cluster API, a provider or topopatch's own webhook does not allow.

use semver::Version;
use serde_json::Value;

use super::effect::KUBEADM_CONTROL_PLANE;
use super::parts::{Members, Parts, Slot, references};
use super::verdict::{Part, PartKind};
use super::{Side, classes, live};
use crate::base::finding::Finding;
use crate::base::json::{items, text};
use crate::capi::Object;
use crate::engine::rules::change::{self, State};

const SKIP_CLASS_CHECK: &str = "unsafe.topology.cluster.x-k8s.io/disable-update-class-name-check";
const SKIP_VERSION_CHECK: &str = "unsafe.topology.cluster.x-k8s.io/disable-update-version-check";

/// Refuses what concerns the whole Cluster, and returns the findings of the rules about change.
pub(super) fn check(old: Option<(&Side, &Parts)>, new: &Side, parts: &mut [Part]) -> Vec<Finding> {
    let objects = old.map(|(side, before)| (side.cluster, live::state(side, before)));
    let before = (objects.as_ref()).map(|(cluster, objects)| State { cluster, objects });
    let after = new.state();
    // Only topopatch's webhook refuses these, and it passes an update that adds none.
    let mut known = old.map_or_else(Vec::new, |(side, _)| change::check(None, &side.state()));
    known.retain(|finding| change::OF_SAFETY.contains(&finding.code));
    let is_known = |finding: &Finding| known.iter().any(|old| old.covers(finding));
    let (mut findings, mut reasons) = (Vec::new(), Vec::new());
    for (kind, found) in [
        (
            PartKind::Infrastructure,
            change::of_infrastructure(before.as_ref(), &after),
        ),
        (
            PartKind::ControlPlane,
            change::of_control_plane(before.as_ref(), &after),
        ),
    ] {
        let errors = found
            .iter()
            .filter(|f| change::is_refusal(f) && !is_known(f));
        reasons.extend(errors.map(|error| (kind, error.sentence())));
        findings.extend(found);
    }
    if let Some((old, before)) = old {
        let own = [
            Vec::from_iter(first_topology(old, new)),
            version(before, new),
            classes::refusals(old, new),
        ];
        reasons.extend(own.into_iter().flatten().map(|r| (PartKind::Cluster, r)));
    }
    for (kind, reason) in reasons {
        let position = parts.iter().position(|part| part.id.kind == kind);
        if let Some(part) = parts.get_mut(position.unwrap_or(0)) {
            part.refuse(reason);
        }
    }
    // Its members would otherwise count as created, replaced or deleted.
    if let Some(etcd) = parts.iter_mut().find(|part| part.id.kind == PartKind::Etcd) {
        for error in findings
            .iter()
            .filter(|f| change::OF_ETCD.contains(&f.code))
        {
            etcd.refuse(error.sentence());
        }
    }
    findings
}

/// Refuses a change of kind.
pub(super) fn of_part(part: &mut Part, before: &Members, after: &Members) {
    let Some((was, is)) = before.get(&Slot::Main).zip(after.get(&Slot::Main)) else {
        return;
    };
    let (was, is) = (&*was.object, &*is.object);
    let templates = references(was).zip(references(is));
    let pairs = templates.map(|((slot, was), (_, is))| (slot, was, is));
    for (slot, was, is) in [(Slot::Main, was, is)].into_iter().chain(pairs) {
        if let Some(reason) = changed_kind(was, is) {
            let how = match slot {
                Slot::Bootstrap => "; Cluster API admits that, then fails with `uid mismatch`",
                _ => "",
            };
            part.refuse(format!("{reason}{how}"));
        }
    }
    if references(was).count() != references(is).count() {
        part.refuse("a machine template can be neither added nor removed".to_owned());
    }
}

/// Compares the group and the kind of two objects or references.
pub(super) fn changed_kind(old: &Value, new: &Value) -> Option<String> {
    let [from, to] = [old, new].map(|to| {
        let version = text(&to["apiVersion"]).split('/').next();
        let group = to["apiGroup"].as_str().or(version).unwrap_or_default();
        (text(&to["kind"]), group)
    });
    let [from, to] = match [from, to] {
        _ if from == to => return None,
        [(from, _), (to, _)] if from != to => [from, to].map(str::to_owned),
        both => both.map(|(kind, group)| format!("{kind}.{group}")),
    };
    Some(format!("the kind cannot change from {from} to {to}"))
}

fn first_topology(old: &Side, new: &Side) -> Option<String> {
    let is_checked = Object(&new.cluster).annotation(SKIP_CLASS_CHECK).is_none();
    (old.cluster["spec"]["topology"].is_null() && is_checked).then(|| {
        format!(
            "spec.topology cannot be added to a Cluster without the annotation {SKIP_CLASS_CHECK}"
        )
    })
}

/// The rules of the Cluster's webhook for `spec.topology.version`.
fn version(before: &Parts, new: &Side) -> Vec<String> {
    let [old_text, new_text] =
        [before.cluster, new.state().defaulted()].map(|c| &c["spec"]["topology"]["version"]);
    let Some((from, to)) = release(old_text).zip(release(new_text)) else {
        return Vec::new();
    };
    let has_plan = new.class.is_some_and(|class| {
        let spec = &class["spec"];
        !items(&spec["kubernetesVersions"]).is_empty() || spec["upgrade"].is_object()
    });
    let skips = (to.major, to.minor) > (from.major, from.minor.saturating_add(1)) && !has_plan;
    let is_checked = Object(&new.cluster)
        .annotation(SKIP_VERSION_CHECK)
        .is_none();
    let reason = if skips {
        format!("Kubernetes cannot skip a minor version, from v{from} to v{to}")
    } else if !is_checked || bare(old_text) == bare(new_text) {
        return Vec::new();
    } else if to < from {
        format!("Kubernetes cannot go back from v{from} to v{to}")
    } else if let Some(part) = unfinished(before, bare(old_text)) {
        format!("the version cannot change until the {part} runs v{from}")
    } else {
        return Vec::new();
    };
    vec![reason]
}

/// A live part that has not reached the version of its topology.
fn unfinished(before: &Parts, version: &str) -> Option<String> {
    before.all.iter().find_map(|(id, members)| {
        let main = members.get(&Slot::Main).filter(|main| main.is_live)?;
        let (spec, status) = (&main.object["spec"], &main.object["status"]);
        let versions = [
            &spec["version"],
            &spec["template"]["spec"]["version"],
            &status["version"],
        ];
        let lags = |found: &&Value| found.is_string() && bare(found) != version;
        // A managed control plane reports its own patch release.
        let is_exact = id.kind.is_pool() || main.object["kind"] == KUBEADM_CONTROL_PLANE;
        (is_exact && versions.iter().any(lags)).then(|| id.to_string())
    })
}

fn bare(version: &Value) -> &str {
    text(version).trim_start_matches('v')
}

/// The version without its pre-release and build, which these rules ignore.
fn release(version: &Value) -> Option<Version> {
    bare(version).split(['-', '+', '_']).next()?.parse().ok()
}

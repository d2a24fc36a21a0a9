//! The rules of Cluster API's webhook for `spec.topology.version`.

use semver::Version;

use super::{ClusterState, Objection};
use crate::analysis::diff::effect::KUBEADM_CONTROL_PLANE;
use crate::analysis::diff::parts::{Parts, Slot};
use crate::analysis::diff::{PartId, PartKind};
use crate::base::finding::Code;
use crate::capi::{Cluster, ClusterClass, Object};

pub(super) const VERSION_SKEW: Code = Code::error(
    "version-skew",
    "An update lowers the Kubernetes version, skips a minor version, or changes the version while \
     the last upgrade is unfinished. Cluster API refuses it. You can raise the version by several \
     minor versions at once only if the ClusterClass has `kubernetesVersions` or an upgrade plan.",
);

const SKIP_CHECK: &str = "unsafe.topology.cluster.x-k8s.io/disable-update-version-check";

pub(super) fn check(before: &Parts, new: &ClusterState) -> Option<Objection> {
    let state = new.for_rules();
    let [old_text, new_text] = [Cluster(before.cluster), state.view()].map(|c| bare(c.version()));
    let (from, to) = (release(old_text)?, release(new_text)?);
    // A class that is not known may have one.
    let has_plan = new
        .class_object()
        .is_none_or(|class| ClusterClass(class).has_upgrade_plan());
    let skips = (to.major, to.minor) > (from.major, from.minor.saturating_add(1)) && !has_plan;
    let message = if skips {
        format!("Kubernetes cannot skip a minor version, from v{from} to v{to}")
    } else if Object(new.cluster).annotation(SKIP_CHECK).is_some() || old_text == new_text {
        return None;
    } else if to < from {
        format!("Kubernetes cannot go back from v{from} to v{to}")
    } else {
        let part = unfinished(before, old_text)?;
        format!("the version cannot change until the {part} runs v{from}")
    };
    let finding = VERSION_SKEW.at(state.place("spec.topology.version"), message);
    let help = skips.then(|| {
        format!(
            "upgrade to v{}.{} first",
            from.major,
            from.minor.saturating_add(1)
        )
    });
    Some((PartId::of(PartKind::Cluster), finding.maybe_help(help)))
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
        let lags = |found: &str| bare(found) != version;
        // A managed control plane reports its own patch release.
        let is_exact = id.kind.is_pool() || main.object["kind"] == KUBEADM_CONTROL_PLANE;
        (is_exact && versions.iter().filter_map(|found| found.as_str()).any(lags))
            .then(|| id.to_string())
    })
}

fn bare(version: &str) -> &str {
    version.trim_start_matches('v')
}

/// The version without its pre-release and build, which these rules ignore.
fn release(version: &str) -> Option<Version> {
    version.split(['-', '+', '_']).next()?.parse().ok()
}

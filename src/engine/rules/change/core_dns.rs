//! The changes of CoreDNS that the kubeadm control plane provider does not carry out.

use itertools::Itertools;
use serde_json::Value;

use super::State;
use crate::base::finding::{Code, Finding};
use crate::base::json;
use crate::base::scalars::ImageVersion;
use crate::capi::{Cluster, Object};
use crate::engine::generators::kubeadm::core_dns::kubeadm_tag;
use crate::engine::variables::control_plane::CORE_DNS;

pub(super) const REFUSED: Code = Code::error(
    "coredns-refused",
    "An update lowers the tag of CoreDNS, or changes it from or to a version whose Corefile Cluster \
     API cannot migrate. Neither its control plane nor its workers would be \
     updated until the tag was taken back. The annotation \
     `controlplane.cluster.x-k8s.io/skip-coredns` on the control plane leaves CoreDNS to you.",
);

pub(super) const RISKY: Code = Code::warning(
    "coredns-change-risky",
    "An update may ask for a change of CoreDNS that Cluster API cannot make: a version is newer \
     than v1.14.0 of Cluster API knows; the old one may never have run, as in a paused Cluster; or \
     a running cluster gets its first tag, which is unknown or lower than kubeadm's own. Without a \
     tag, a cluster keeps the CoreDNS that it was made with.",
);

const SKIP: &str = "controlplane.cluster.x-k8s.io/skip-coredns";
const TAG: &str = "spec.kubeadmConfigSpec.clusterConfiguration.dns.imageTag";

/// The patch releases of each minor of CoreDNS 1 that Cluster API can migrate. The conformance suite
/// compares them with its library.
const KNOWN: [(u64, &[u64]); 14] = [
    (1, &[3, 4]),
    (2, &[0, 1, 2, 3, 4, 5, 6]),
    (3, &[0, 1]),
    (4, &[0]),
    (5, &[0, 1, 2]),
    (6, &[0, 1, 2, 3, 4, 5, 6, 7, 9]),
    (7, &[0, 1]),
    (8, &[0, 3, 4, 5, 6, 7]),
    (9, &[0, 1, 2, 3, 4]),
    (10, &[0, 1]),
    (11, &[0, 1, 3, 4]),
    (12, &[0, 1, 2, 3, 4]),
    (13, &[0, 1, 2]),
    (14, &[0, 1, 2, 3, 4, 6]),
];

/// A finding without its place.
struct Fault {
    code: &'static Code,
    message: String,
    help: String,
}

pub(super) fn check(old: &State, new: &State, findings: &mut Vec<Finding>) {
    let [Some(was), Some(is)] = [old, new].map(|state| state.object("KubeadmControlPlane")) else {
        return;
    };
    let is_live = Object(was).is_stored();
    // A live object's annotation may have come from kubectl, and then it stays.
    let has_skip = |object: &Value| Object(object).annotation(SKIP).is_some();
    let is_skipped = has_skip(is) || is_live && has_skip(was);
    // A failing state may never have been applied, and then the change is the way back.
    if !old.may_be_running() || is_skipped || Cluster(old.cluster).is_failing() && !is_live {
        return;
    }
    let fault = match [was, is].map(|object| ImageVersion::of_tag(json::text_at(object, TAG))) {
        [Some(from), Some(to)] if from != to => between(from, to, is_live),
        [None, Some(to)] => first_tag(was, to),
        _ => None,
    };
    // Then the old tag may never have been applied, and the change may be the way back.
    let is_uncertain = !is_live && Cluster(old.cluster).is_paused();
    findings.extend(fault.map(|mut fault| {
        if is_uncertain {
            fault.code = &RISKY;
        }
        let [before, after] =
            [old, new].map(|state| state.of_control_plane(&CORE_DNS.definition, "image.tag"));
        let finding = fault.code.at(new.blame(&before, after), fault.message);
        finding.help(fault.help)
    }));
}

fn between(from: ImageVersion, to: ImageVersion, is_live: bool) -> Option<Fault> {
    let keep = format!("keep {from}, or put {SKIP} into the control plane's metadata.annotations");
    let start = match unknown("from", from) {
        // Then this may be the way back from a tag that was refused.
        Some(fault) if !is_live => Some(Fault {
            code: &RISKY,
            help: format!("go on if the cluster has never run {from}"),
            ..fault
        }),
        _ if to < from => Some(Fault {
            code: &REFUSED,
            message: format!("CoreDNS cannot go back from {from} to {to}"),
            help: keep,
        }),
        start => start.map(|fault| Fault {
            help: keep,
            ..fault
        }),
    };
    let faults = [start, unknown("to", to)].into_iter().flatten();
    faults.min_by_key(|fault| fault.code != &REFUSED)
}

/// The provider's webhook lets any first tag pass, and its controller then compares that with what
/// runs. kubeadm chose that when the cluster was made, perhaps at an older Kubernetes.
fn first_tag(was: &Value, to: ImageVersion) -> Option<Fault> {
    let kubernetes = json::text_at(was, "spec.version").parse().ok()?;
    let running = kubeadm_tag(&kubernetes).and_then(ImageVersion::of_tag);
    let lower = running
        .filter(|running| to < *running)
        .map(|running| Fault {
            code: &RISKY,
            message: format!(
                "CoreDNS cannot go back to {to}, and kubeadm {kubernetes} installs {running}"
            ),
            help: "name no lower tag than the Deployment coredns in the cluster has".to_owned(),
        });
    let fault = lower.or_else(|| unknown("to", to))?;
    Some(Fault {
        code: &RISKY,
        ..fault
    })
}

/// Later releases of Cluster API learn later versions, so only a gap is sure to be refused.
fn unknown(direction: &str, version: ImageVersion) -> Option<Fault> {
    let known = KNOWN.iter().flat_map(|&(minor, patches)| {
        let patches = patches.iter();
        patches.map(move |&patch| ImageVersion([1, minor, patch]))
    });
    let below = known.clone().take_while(|known| *known < version).last();
    let above = known.clone().find(|known| *known >= version);
    let (code, judge, help) = match (below, above) {
        (_, Some(above)) if above == version => return None,
        (Some(below), None) => (
            &RISKY,
            "Cluster API v1.14.0",
            format!("it knows none after {below}; check that yours does"),
        ),
        _ => {
            let nearest = below.into_iter().chain(above).join(" or ");
            (&REFUSED, "Cluster API", format!("use {nearest}"))
        }
    };
    Some(Fault {
        code,
        message: format!("{judge} cannot migrate CoreDNS {direction} {version}"),
        help,
    })
}

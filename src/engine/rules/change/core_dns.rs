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
    "An update lowers the CoreDNS tag, or changes it from or to a version whose Corefile Cluster \
     API cannot migrate. Cluster API would then update neither the control plane nor the workers \
     until you restored the old tag. To manage CoreDNS yourself, put the annotation \
     `controlplane.cluster.x-k8s.io/skip-coredns` on the control plane.",
);

pub(super) const RISKY: Code = Code::warning(
    "coredns-change-risky",
    "An update asks for a change of CoreDNS that Cluster API may be unable to make. There are \
     three cases. One of the versions is newer than any that Cluster API v1.14.0 knows. Or the \
     old version may never have run, as in a paused Cluster. Or a running cluster gets its first \
     explicit tag, and that tag is unknown or lower than the one that kubeadm installs. Without a \
     tag, a cluster keeps the CoreDNS version that it was created with.",
);

const SKIP: &str = "controlplane.cluster.x-k8s.io/skip-coredns";
const TAG: &str = "spec.kubeadmConfigSpec.clusterConfiguration.dns.imageTag";

/// The patch releases of each minor of CoreDNS 1 that Cluster API can migrate. The conformance
/// suite compares them with its library.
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
    // A failing state may never have been applied, in which case this change undoes it.
    if !old.may_be_running() || is_skipped || Cluster(old.cluster).is_failing() && !is_live {
        return;
    }
    let fault = match [was, is].map(|object| ImageVersion::of_tag(json::text_at(object, TAG))) {
        [Some(from), Some(to)] if from != to => between(from, to, is_live),
        [None, Some(to)] => first_tag(was, to),
        _ => None,
    };
    // In a paused Cluster the old tag may never have been applied, so this change may undo it.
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
        // This change may undo a tag that was refused.
        Some(fault) if !is_live => Some(Fault {
            code: &RISKY,
            help: format!("ignore this warning if the cluster has never run {from}"),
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

/// The provider's webhook accepts any first tag, and its controller then compares the tag with the
/// running CoreDNS. kubeadm chose that version when the cluster was created, perhaps with an older
/// Kubernetes.
fn first_tag(was: &Value, to: ImageVersion) -> Option<Fault> {
    let kubernetes = json::text_at(was, "spec.version").parse().ok()?;
    let running = kubeadm_tag(&kubernetes).and_then(ImageVersion::of_tag);
    let lower = running
        .filter(|running| to < *running)
        .map(|running| Fault {
            code: &RISKY,
            message: format!(
                "CoreDNS cannot go back to {to} from {running}, which kubeadm {kubernetes} installs"
            ),
            help:
                "use a tag that is at least that of the Deployment coredns in the workload cluster"
                    .to_owned(),
        });
    let fault = lower.or_else(|| unknown("to", to))?;
    Some(Fault {
        code: &RISKY,
        ..fault
    })
}

/// Later releases of Cluster API know later versions, so only a gap among the known versions is
/// certain to be refused.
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
            format!(
                "it knows no CoreDNS version after {below}; check that your version of Cluster \
                 API does"
            ),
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

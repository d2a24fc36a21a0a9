use std::collections::BTreeMap;

use super::State;
use crate::base::finding::{Code, Finding};
use crate::engine::rules::text;
use crate::engine::variables::Definition;
use crate::engine::variables::aws::AMI;
use crate::engine::variables::docker::CUSTOM_IMAGE;
use crate::engine::variables::etcd::MANAGED;
use crate::engine::variables::nutanix::MACHINE_DETAILS;

pub(super) const CODE: Code = Code::warning(
    "image-not-upgraded",
    "The Kubernetes version changes, but `machineDetails.image`, `ami.id` or `customImage` does \
     not. An image holds one version of kubeadm and the kubelet, so the new machines would run \
     the old version. Or managed etcd's `version` changes, but its `releaseURL` does not.",
);

/// Each entry has a variable that selects a fixed image, the field that names the image, and the
/// alternative that follows the Kubernetes version.
const IMAGES: [(Definition, &str, &str); 4] = [
    (MACHINE_DETAILS.definition, "image", "use imageLookup"),
    (AMI.aws.definition, "id", "use lookup"),
    (AMI.eks.definition, "id", "use lookup"),
    (CUSTOM_IMAGE.definition, "", "remove it"),
];

pub(super) fn check(old: &State, new: &State, findings: &mut Vec<Finding>) {
    findings.extend(etcd_archive(old, new));
    let [Some(from), Some(to)] = [old, new].map(|state| {
        Some(state.view().version().trim_start_matches('v')).filter(|version| !version.is_empty())
    }) else {
        return;
    };
    if from == to {
        return;
    }
    let before: BTreeMap<_, _> = old.view().groups().collect();
    for (owner, entry) in new.view().groups() {
        let Some(earlier) = before.get(&owner) else {
            continue;
        };
        for (variable, field, instead) in &IMAGES {
            let [was, is] = [(old, *earlier), (new, entry)]
                .map(|(state, entry)| state.variable_for((&owner, entry), variable, *field));
            if is.value.is_some() && is.value == was.value {
                let message = format!("is unchanged, while Kubernetes goes from v{from} to v{to}");
                let help = format!("name an image that holds v{to}, or {instead}");
                findings.push(
                    CODE.of_field(is.place, message)
                        .help(help)
                        .affecting(&owner),
                );
            }
        }
    }
}

fn etcd_archive(old: &State, new: &State) -> Option<Finding> {
    let both = |field| [old, new].map(|state| state.of_control_plane(&MANAGED.definition, field));
    let [from, to] =
        both("version").map(|version| Some(text(version.value?)?.trim_start_matches('v')));
    let ((from, to), [was, is]) = (from.zip(to)?, both("releaseURL"));
    (from != to && is.value.is_some() && is.value == was.value).then(|| {
        let finding = CODE.of_field(
            is.place,
            format!("is unchanged, while etcd goes from {from} to {to}"),
        );
        finding.help(format!("set it to the archive of etcd {to}"))
    })
}

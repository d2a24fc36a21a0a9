use std::collections::BTreeMap;

use super::State;
use crate::finding::{Code, Finding};
use crate::rules::text;
use crate::variables::nutanix::MACHINE_DETAILS;

pub(super) const CODE: Code = Code::warning(
    "image-not-upgraded",
    "The Kubernetes version changes and `machineDetails.image` does not. An image holds one \
     version of kubeadm and the kubelet, so the new machines would boot the old one.",
);

pub(super) fn check(old: &State, new: &State, findings: &mut Vec<Finding>) {
    let [Some(from), Some(to)] = [old, new].map(|state| {
        text(&state.topology()["version"]).map(|version| version.trim_start_matches('v'))
    }) else {
        return;
    };
    if from == to {
        return;
    }
    let before: BTreeMap<_, _> = old.groups().collect();
    for (owner, entry) in new.groups() {
        let Some(earlier) = before.get(&owner) else {
            continue;
        };
        let [was, is] = [(old, *earlier), (new, entry)].map(|(state, entry)| {
            state.variable_for((&owner, entry), &MACHINE_DETAILS.definition, "image")
        });
        if is.value.is_some() && is.value == was.value {
            let message = format!("is unchanged, while Kubernetes goes from v{from} to v{to}");
            let help = format!("name an image that holds v{to}, or use imageLookup");
            findings.push(CODE.at(is.place, message).help(help).affecting(&owner));
        }
    }
}

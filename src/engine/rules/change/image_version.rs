//! Compares the version in an image's name with the Cluster's. No hook can check this, because
//! during an upgrade a pool is patched with its old version and the new image.

use std::sync::LazyLock;

use regex::{Captures, Regex};

use super::State;
use crate::base::finding::{Code, Finding};
use crate::base::scalars::Version;
use crate::engine::rules::text;
use crate::engine::variables::Definition;
use crate::engine::variables::docker::CUSTOM_IMAGE;
use crate::engine::variables::nutanix::MACHINE_DETAILS;

pub(super) const CODE: Code = Code::error(
    "image-of-another-version",
    "The name of a machine's image contains a minor version of Kubernetes that differs from the \
     Cluster's. kubeadm would refuse to run, or the node would run the wrong kubelet. A pool \
     whose upgrade is held back by an annotation is not checked.",
)
.at_admission();

const IMAGES: [(Definition, &str); 2] = [
    (MACHINE_DETAILS.definition, "image.name"),
    (CUSTOM_IMAGE.definition, ""),
];
const HOLDS: [&str; 2] = [
    "topology.cluster.x-k8s.io/defer-upgrade",
    "topology.cluster.x-k8s.io/hold-upgrade-sequence",
];

pub(super) fn check(state: &State, findings: &mut Vec<Finding>) {
    let Ok(version) = state.view().version().parse::<Version>() else {
        return;
    };
    let [_, minor, _] = version.numbers();
    let mut is_sequence_held = false;
    for (owner, entry) in state.view().groups() {
        let [is_deferred, holds_sequence] = HOLDS.map(|key| entry.annotation(key).is_some());
        is_sequence_held |= holds_sequence;
        if is_deferred || is_sequence_held {
            continue;
        }
        for (variable, field) in &IMAGES {
            let image = state.variable_for((&owner, entry), variable, *field);
            let named = image
                .value
                .and_then(text)
                .map(|name| minors(name, minor))
                .unwrap_or_default();
            if let Some(other) = named.first().filter(|_| !named.contains(&minor)) {
                let message = format!(
                    "the image's name says Kubernetes 1.{other}, but the Cluster has 1.{minor}"
                );
                let help = format!("name an image that holds {version}");
                findings.push(CODE.at(image.place, message).help(help).affecting(&owner));
            }
        }
    }
}

/// Returns the minor of each Kubernetes version in a name. A number with no keyword before it may
/// be the image's own version, so it counts only if it is near the Cluster's `minor`.
pub(crate) fn minors(name: &str, minor: u64) -> Vec<u64> {
    static VERSION: LazyLock<Option<Regex>> = LazyLock::new(|| {
        let announced = r"(?:kube|kubernetes|k8s)[-_]?v?1[.-]([2-9][0-9])(?:$|[^0-9])";
        let bare = r"(?:^|[^a-z0-9.])v?1\.([2-9][0-9])\.[0-9]";
        Regex::new(&format!("{announced}|{bare}")).ok()
    });
    let read = |found: Captures| {
        let number = |group| found.get(group)?.as_str().parse::<u64>().ok();
        number(1).or_else(|| number(2).filter(|other| other.abs_diff(minor) <= 3))
    };
    let found = VERSION
        .iter()
        .flat_map(|version| version.captures_iter(name));
    found.filter_map(read).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_what_reads_as_kubernetes_counts() {
        let cases: [(_, &[u64]); 11] = [
            ("ubuntu-24.04-kube-v1.34.3", &[34]),
            ("nkp-rocky-9.5-release-1.32.3-20250430", &[32]),
            ("ubuntu-2204-kube-1-31", &[31]),
            ("kindest/node:v1.33.1@sha256:11", &[33]),
            ("ubuntu-kube-v1.28.3", &[28]),
            ("ubuntu-dev1-24.04", &[]),
            ("rocky-9-cis-1.21.0", &[]),
            ("ubuntu-2404-k8s-golden-v1.20", &[]),
            ("golden-1.2.3", &[]),
            ("ubuntu-21.10.1-build-2025.1.28.4", &[]),
            ("flatcar-4081.25.1", &[]),
        ];
        for (name, minors) in cases {
            assert_eq!(super::minors(name, 34), minors, "{name}");
        }
    }
}

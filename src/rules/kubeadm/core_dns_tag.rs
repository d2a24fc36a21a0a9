use crate::finding::{Code, FieldPath, Finding};
use crate::rules::{Rule, Topology, text};
use crate::template::Target;
use crate::variables::control_plane::CORE_DNS;

const CODE: Code = Code::error(
    "invalid-coredns-tag",
    "The tag of CoreDNS is not a version. The control plane provider reads the version from it to \
     migrate the Corefile, and refuses a KubeadmControlPlane with any other tag.",
);

pub(super) const RULE: Rule = Rule { code: &CODE, check };

const FIELD: &str = "kubeadmConfigSpec.clusterConfiguration.dns.imageTag";

fn check(topology: &Topology, findings: &mut Vec<Finding>) {
    for (item, spec) in topology.templates(&Target::KUBEADM_CONTROL_PLANE) {
        let tag = FieldPath::from(FIELD).find(spec).and_then(text);
        if tag.is_some_and(|tag| !is_version(tag)) {
            let place = item.blame(&CORE_DNS.definition, "image.tag", FIELD);
            let finding = CODE.at(place, "must be a version such as v1.12.1");
            findings.push(finding.affecting(&item.owner));
        }
    }
}

/// Up to three numbers, and after three also a suffix. The provider is as lenient, and is left to
/// judge the suffix.
fn is_version(tag: &str) -> bool {
    let tag = tag.strip_prefix('v').unwrap_or(tag);
    let (numbers, parts) = match tag.split_once(['-', '_', '+']) {
        Some((numbers, _)) => (numbers, 3..=3),
        None => (tag, 1..=3),
    };
    let mut numbers = numbers.split('.');
    parts.contains(&numbers.clone().count()) && numbers.all(|n| n.parse::<u64>().is_ok())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn accepts_what_the_provider_reads_as_a_version() {
        for tag in ["v1.12.1", "1.12", "v1.11.4-eksbuild.2", "v1.9.3_vmware.16"] {
            assert!(is_version(tag), "{tag}");
        }
        for tag in ["latest", "v1.12-fips", "1.2.3.4", "v"] {
            assert!(!is_version(tag), "{tag}");
        }
    }
}

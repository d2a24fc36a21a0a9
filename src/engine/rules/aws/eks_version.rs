use crate::base::finding::{Code, Finding};
use crate::engine::rules::{Rule, Topology, entries};
use crate::engine::template::Target;

const CODE: Code = Code::error(
    "invalid-eks-version",
    "The Kubernetes version of an EKS cluster has a pre-release or build suffix, or is too old for \
     the class: add-ons need 1.18, and IPv6 needs 1.21.",
);

pub(super) const RULE: Rule = Rule { code: &CODE, check };

fn check(topology: &Topology, findings: &mut Vec<Finding>) {
    for (item, spec) in topology.templates(&Target::EKS_CONTROL_PLANE) {
        let Ok(version) = item.version() else {
            continue;
        };
        let has_ipv6 = !spec["network"]["vpc"]["ipv6"].is_null();
        let has_addons = entries(&spec["addons"]).next().is_some();
        let faults = [
            (
                version.to_string().contains(['-', '+']),
                "cannot have a suffix on EKS",
            ),
            (
                has_addons && !version.at_least(1, 18),
                "must be 1.18 or later for EKS add-ons",
            ),
            (
                has_ipv6 && !version.at_least(1, 21),
                "must be 1.21 or later for IPv6",
            ),
        ];
        for (_, message) in faults.into_iter().filter(|(found, _)| *found) {
            findings
                .push(CODE.of_field(item.cluster.builtin.place("spec.topology.version"), message));
        }
    }
}

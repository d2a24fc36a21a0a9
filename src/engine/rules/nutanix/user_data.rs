use crate::base::finding::Finding;
use crate::engine::rules::{Rule, Topology, user_data};
use crate::engine::template::Target;

pub(super) const RULE: Rule = Rule {
    code: &user_data::CODE,
    check,
};

/// Prism Central's v4 API takes 128,000 characters of base64.
const LIMIT: usize = 96_000;

fn check(topology: &Topology, findings: &mut Vec<Finding>) {
    for [_, node] in topology.machines(&Target::NUTANIX_MACHINE) {
        findings.extend(user_data::check(node, "Nutanix", LIMIT, false));
    }
}

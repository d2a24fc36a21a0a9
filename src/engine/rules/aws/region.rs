use crate::base::finding::{Code, Finding};
use crate::engine::rules::{Rule, Topology, text};
use crate::engine::variables::aws::REGION;

const CODE: Code = Code::warning(
    "no-aws-region",
    "Neither the class nor the Cluster names a region. The AWS provider then takes the one of its \
     own credentials, whichever that is at the time, and refuses a region that is added later.",
);

pub(super) const RULE: Rule = Rule { code: &CODE, check };

fn check(topology: &Topology, findings: &mut Vec<Finding>) {
    // A patch that has not run may set it.
    if topology.facts.partial || topology.facts.unpatched {
        return;
    }
    for (item, spec) in super::clusters(topology) {
        let region = &REGION.of(item).definition;
        if text(&spec["region"]).is_none() && !item.is_faulty(region) {
            let message = "is not set, so the AWS provider's credentials decide";
            let finding = CODE.of_field(item.place(region, ""), message);
            findings.push(finding.help("set it before the Cluster is made"));
        }
    }
}

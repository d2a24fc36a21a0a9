use crate::base::finding::{Code, Finding};
use crate::engine::rules::{Rule, Topology, text};
use crate::engine::variables::aws::REGION;

const CODE: Code = Code::warning(
    "no-aws-region",
    "Neither the class nor the Cluster sets a region. The AWS provider then uses whichever region \
     its own credentials have at the time, and refuses a region that is added later.",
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
            let message = "is not set, so the region comes from the AWS provider's credentials";
            let finding = CODE.of_field(item.place(region, ""), message);
            findings.push(finding.help("set it before you create the Cluster"));
        }
    }
}

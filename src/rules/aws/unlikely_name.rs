use crate::finding::{Code, Finding};
use crate::rules::placeholder::is_placeholder;
use crate::rules::{Rule, Topology, text};
use crate::template::Target;
use crate::variables::aws::{INSTANCE_TYPE, REGION};

const CODE: Code = Code::warning(
    "unlikely-aws-name",
    "A region has the form of an availability zone, or an instance type has no dot. Nothing but \
     AWS checks either, and a region cannot be changed afterwards.",
);

pub(super) const RULE: Rule = Rule { code: &CODE, check };

fn check(topology: &Topology, findings: &mut Vec<Finding>) {
    for (item, spec) in super::clusters(topology) {
        let zone = text(&spec["region"]).unwrap_or_default();
        if let Some(region) = zone.strip_suffix(|c: char| c.is_ascii_lowercase())
            && region.ends_with(|c: char| c.is_ascii_digit())
        {
            let place = item.blame(&REGION.of(item).definition, "", "region");
            let finding = CODE.at(place, "looks like an availability zone");
            findings.push(finding.help(format!("did you mean {region:?}?")));
        }
    }
    for (item, spec) in topology.templates(&Target::AWS_MACHINE) {
        if text(&spec["instanceType"]).is_some_and(|n| !n.contains('.') && !is_placeholder(n)) {
            let place = item.blame(&INSTANCE_TYPE.of(item).definition, "", "instanceType");
            let finding = CODE.at(
                place,
                "does not look like an instance type, such as m7i.large",
            );
            findings.push(finding.affecting(&item.owner));
        }
    }
}

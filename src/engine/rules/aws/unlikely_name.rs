use crate::base::finding::{Code, Finding};
use crate::engine::rules::placeholder::is_placeholder;
use crate::engine::rules::{Rule, Topology, text};
use crate::engine::template::Target;
use crate::engine::variables::aws::{INSTANCE_TYPE, REGION};

const CODE: Code = Code::warning(
    "unlikely-aws-name",
    "A region does not end in a dash and a number, or an instance type has no dot. Only AWS \
     itself checks these names, and a region cannot be changed afterwards.",
);

pub(super) const RULE: Rule = Rule { code: &CODE, check };

fn check(topology: &Topology, findings: &mut Vec<Finding>) {
    for (item, spec) in super::clusters(topology) {
        let Some(name) = text(&spec["region"]).filter(|n| !is_region(n) && !is_placeholder(n))
        else {
            continue;
        };
        let place = item.blame(&REGION.of(item).definition, "", "region");
        let of_zone = name.strip_suffix(|c: char| c.is_ascii_lowercase());
        findings.push(match of_zone.filter(|region| is_region(region)) {
            Some(region) => CODE
                .of_field(place, "looks like an availability zone")
                .help(format!("did you mean {region:?}?")),
            None => CODE.of_field(place, "does not look like a region, such as eu-west-1"),
        });
    }
    for (item, spec) in topology.templates(&Target::AWS_MACHINE) {
        if text(&spec["instanceType"]).is_some_and(|n| !n.contains('.') && !is_placeholder(n)) {
            let place = item.blame(&INSTANCE_TYPE.of(item).definition, "", "instanceType");
            let finding = CODE.of_field(
                place,
                "does not look like an instance type, such as m7i.large",
            );
            findings.push(finding.affecting(&item.owner));
        }
    }
}

fn is_region(name: &str) -> bool {
    (name.rsplit_once('-')).is_some_and(|(_, number)| number.parse::<u8>().is_ok())
}

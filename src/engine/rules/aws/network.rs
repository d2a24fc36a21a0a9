use serde_json::Value;

use crate::base::finding::{Code, FieldPath, Finding, Wording};
use crate::engine::rules::{Rule, Topology, entries, repeats, text};
use crate::engine::template::Target;
use crate::engine::variables::aws::NETWORK;

const CODE: Code = Code::error(
    "invalid-aws-network",
    "A subnet is listed twice, an existing VPC has no subnets, or an EKS cluster has only one \
     subnet. EKS also needs the subnets to be in two availability zones, but topopatch cannot \
     check that.",
);

pub(super) const RULE: Rule = Rule { code: &CODE, check };

fn check(topology: &Topology, findings: &mut Vec<Finding>) {
    for (item, spec) in super::clusters(topology) {
        let network = &spec["network"];
        // Indexes in the variable differ from those in the template, which has no empty IDs.
        let mut report = |field: &str, message: String, wording| {
            let in_template = FieldPath::from("network").join(field);
            let place = item.blame(&NETWORK.of(item).definition, field, in_template);
            findings.push(CODE.at(place, message).worded(wording));
        };
        let ids: Value = entries(&network["subnets"])
            .map(|(_, s)| s["id"].clone())
            .collect();
        for id in repeats(&ids).filter_map(|(index, _)| text(&ids[index])) {
            report(
                "subnets",
                format!("lists {id} more than once"),
                Wording::Predicate,
            );
        }
        match entries(&ids).count() {
            _ if topology.facts.partial => {}
            0 if text(&network["vpc"]["id"]).is_some() => {
                report(
                    "vpc",
                    "is an existing VPC, so subnets must be given too".to_owned(),
                    Wording::Predicate,
                );
            }
            1 if Target::EKS_CONTROL_PLANE.matches(&item.r#type) => {
                report(
                    "subnets",
                    "EKS needs at least two subnets, in two zones".to_owned(),
                    Wording::Sentence,
                );
            }
            _ => {}
        }
    }
}

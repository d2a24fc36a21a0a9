use crate::base::finding::{FieldPath, Finding};
use crate::engine::rules::placeholder::{CODE, leftover};
use crate::engine::rules::{Rule, Topology};
use crate::engine::template::Target;
use crate::engine::variables::aws::{AMI, INSTANCE_PROFILE, INSTANCE_TYPE, REGION};

pub(super) const RULE: Rule = Rule { code: &CODE, check };

fn check(topology: &Topology, findings: &mut Vec<Finding>) {
    for (item, spec) in super::clusters(topology) {
        let region = &REGION.of(item).definition;
        findings.extend(leftover(
            item,
            spec,
            "region".into(),
            region,
            FieldPath::default(),
        ));
    }
    for (item, spec) in topology.templates(&Target::AWS_MACHINE) {
        let fields = [
            ("instanceType", &INSTANCE_TYPE.of(item).definition, ""),
            (
                "iamInstanceProfile",
                &INSTANCE_PROFILE.of(item).definition,
                "",
            ),
            ("ami.id", &AMI.of(item).definition, "id"),
        ];
        for (field, variable, given) in fields {
            findings.extend(leftover(item, spec, field.into(), variable, given.into()));
        }
    }
}

use serde_json::Value;

use crate::base::finding::{Code, FieldPath, Finding};
use crate::engine::rules::{Rule, Topology, entries, text};
use crate::engine::template::{self, Target};
use crate::engine::variables::aws::INSTANCE_TYPE;

const CODE: Code = Code::error(
    "invalid-aws-machine",
    "The AWS provider would refuse a machine template: it has no instance type, a security group \
     with both an ID and filters, a field that is allowed only on an individual machine, or \
     `cloudInit` settings that conflict with each other or with `ignition`.",
);

pub(super) const RULE: Rule = Rule { code: &CODE, check };

const PER_MACHINE: &str = "cannot be set in a template";

fn check(topology: &Topology, findings: &mut Vec<Finding>) {
    for (item, spec) in topology.templates(&Target::AWS_MACHINE) {
        let mut report = |place, message| {
            findings.push(CODE.of_field(place, message).affecting(&item.owner));
        };
        if text(&spec["instanceType"]).is_none_or(|name| name.chars().count() < 2) {
            let place = item.blame(&INSTANCE_TYPE.of(item).definition, "", "instanceType");
            report(place, "must be an instance type, such as m7i.large");
        }
        for (index, group) in entries(&spec["additionalSecurityGroups"]) {
            if !group["id"].is_null() && entries(&group["filters"]).next().is_some() {
                let field = FieldPath::from("additionalSecurityGroups").index(index);
                report(
                    template::place(&item.id, field),
                    "cannot have both id and filters",
                );
            }
        }
        for (field, message) in conflicts(spec) {
            report(template::place(&item.id, field), message);
        }
    }
}

/// Faults in fields that no variable writes.
fn conflicts(spec: &Value) -> impl Iterator<Item = (&'static str, &'static str)> {
    let cloud_init = &spec["cloudInit"];
    let has_prefix = text(&cloud_init["secretPrefix"]).is_some();
    let has_count = cloud_init["secretCount"].as_i64().is_some_and(|n| n != 0);
    let has_backend = text(&cloud_init["secureSecretsBackend"]).is_some();
    let skips = cloud_init["insecureSkipSecretsManager"] == true;
    let all = [
        (!spec["providerID"].is_null(), "providerID", PER_MACHINE),
        (has_prefix, "cloudInit.secretPrefix", PER_MACHINE),
        (has_count, "cloudInit.secretCount", PER_MACHINE),
        (
            skips && has_backend,
            "cloudInit.secureSecretsBackend",
            "cannot be set together with insecureSkipSecretsManager",
        ),
        (
            !spec["ignition"].is_null() && (has_prefix || has_count || has_backend || skips),
            "cloudInit",
            "cannot be set together with ignition",
        ),
    ];
    all.into_iter()
        .filter_map(|(found, field, message)| found.then_some((field, message)))
}

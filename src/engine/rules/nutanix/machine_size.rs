use serde_json::Value;

use super::blame_machine;
use crate::base::finding::{Code, FieldPath, Finding};
use crate::base::scalars::Quantity;
use crate::engine::rules::{Rule, Topology, entries};
use crate::engine::template::Target;

const CODE: Code = Code::error(
    "machine-too-small",
    "A machine has no CPU, less than 2Gi of memory, a system disk under 20Gi or a data disk under \
     1Gi. The Nutanix provider would fail it for good.",
);

pub(super) const RULE: Rule = Rule { code: &CODE, check };

fn check(topology: &Topology, findings: &mut Vec<Finding>) {
    for (item, spec) in topology.templates(&Target::NUTANIX_MACHINE) {
        let mut report = |field: FieldPath, message: String| {
            let finding = CODE.of_field(blame_machine(item, field), message);
            findings.push(finding.affecting(&item.owner));
        };
        for field in ["vcpuSockets", "vcpusPerSocket"] {
            if spec[field].as_i64().unwrap_or_default() < 1 {
                report(field.into(), "must be at least 1".to_owned());
            }
        }
        for (field, gibibytes) in [("memorySize", 2), ("systemDiskSize", 20)] {
            if let Some(message) = shortfall(&spec[field], gibibytes) {
                report(field.into(), message);
            }
        }
        for (index, disk) in entries(&spec["dataDisks"]) {
            if let Some(message) = shortfall(&disk["diskSize"], 1) {
                let field = FieldPath::from("dataDisks").index(index).key("diskSize");
                report(field, message);
            }
        }
    }
}

fn shortfall(size: &Value, gibibytes: i128) -> Option<String> {
    let minimum = Quantity::gibibytes(gibibytes);
    match Quantity::from_json(size) {
        Ok(size) if size.is_less_than(minimum) => {
            Some(format!("must be at least {minimum}, but is {size}"))
        }
        Ok(_) => None,
        Err(error) => Some(error.to_string()),
    }
}

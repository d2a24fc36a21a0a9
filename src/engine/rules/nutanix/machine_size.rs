use serde_json::Value;

use super::blame_machine;
use crate::base::finding::{FieldPath, Finding};
use crate::base::scalars::Quantity;
use crate::engine::generators::kubeadm::node_registration::is_ignored;
use crate::engine::rules::room::{self, TOO_SMALL as CODE};
use crate::engine::rules::{Rule, Topology, entries};
use crate::engine::template::Target;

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
    for [(machine, spec), (node, bootstrap)] in topology.machines(&Target::NUTANIX_MACHINE) {
        let count = |field| spec[field].as_i64().unwrap_or_default();
        let cpus = count("vcpuSockets").saturating_mul(count("vcpusPerSocket"));
        if cpus == 1 && !node.r#type.role.is_worker() && !is_ignored(bootstrap, "NumCPU") {
            let message = "kubeadm needs 2 CPUs on a control plane machine, but this machine has 1";
            let finding = CODE.at(blame_machine(machine, "vcpuSockets"), message);
            findings.push(finding.affecting(&machine.owner).since(2));
        }
        let capacities = [
            ("cpu", &cpus.into()),
            ("memory", &spec["memorySize"]),
            ("ephemeral-storage", &spec["systemDiskSize"]),
        ];
        findings.extend(
            capacities
                .iter()
                .filter_map(|(resource, size)| room::check_reserved(node, resource, size)),
        );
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

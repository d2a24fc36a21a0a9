use crate::base::finding::{Code, Finding};
use crate::engine::rules::{Rule, Topology, text};
use crate::engine::template;

const CODE: Code = Code::error(
    "invalid-ssh-key-name",
    "An `sshKeyName` in the class is not printable ASCII, or starts or ends with a space.",
);

pub(super) const RULE: Rule = Rule { code: &CODE, check };

fn check(topology: &Topology, findings: &mut Vec<Finding>) {
    for (item, spec) in super::clusters_and_machines(topology) {
        if let Some(name) = text(&spec["sshKeyName"])
            && (name.trim() != name || name.bytes().any(|b| !matches!(b, b' '..=b'~')))
        {
            let place = template::place(&item.id, "sshKeyName");
            let message = "must be printable ASCII, with no space at either end";
            findings.push(CODE.of_field(place, message).affecting(&item.owner));
        }
    }
}

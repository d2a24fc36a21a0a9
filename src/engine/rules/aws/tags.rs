use crate::base::finding::{Code, FieldPath, Finding, Place};
use crate::engine::item::Item;
use crate::engine::rules::{Rule, Topology};
use crate::engine::template::{self, Role};
use crate::engine::variables::aws::{CLUSTER_TAGS, MACHINE_TAGS};

const CODE: Code = Code::error(
    "invalid-tags",
    "An object has more than 50 `additionalTags`, including those from the class, or a tag that \
     the AWS provider refuses. A key has 1 to 128 characters and does not start with `aws:`, and \
     a value has at most 256. Both may contain only ASCII letters, digits, white space and `_ . : \
     / = + - @`.",
);

pub(super) const RULE: Rule = Rule { code: &CODE, check };

fn check(topology: &Topology, findings: &mut Vec<Finding>) {
    for (item, spec) in super::clusters_and_machines(topology) {
        let Some(tags) = spec["additionalTags"].as_object() else {
            continue;
        };
        let mut report = |field, message: &str| {
            findings.push(CODE.at(blame(item, &field), message).affecting(&item.owner));
        };
        if tags.len() > 50 {
            let message = format!(
                "brings the number of tags to {}, but the limit is 50",
                tags.len()
            );
            report(FieldPath::default(), &message);
        }
        for (key, value) in tags {
            if let Some(message) = fault(key, value.as_str().unwrap_or_default()) {
                report(FieldPath::default().key(key), message);
            }
        }
    }
}

fn fault(key: &str, value: &str) -> Option<&'static str> {
    let allowed =
        |b: u8| b.is_ascii_alphanumeric() || b.is_ascii_whitespace() || b"_.:/=+-@".contains(&b);
    if !key.bytes().chain(value.bytes()).all(allowed) {
        Some("may hold only ASCII letters, digits, white space and _ . : / = + - @")
    } else if !(1..=128).contains(&key.len()) {
        Some("the key must have 1 to 128 characters")
    } else if key.starts_with("aws:") {
        Some("the key cannot start with aws:")
    } else if value.len() > 256 {
        Some("the value must have at most 256 characters")
    } else {
        None
    }
}

/// The last layer to write `field`: the machine's tags, the cluster's, or the class's.
fn blame(item: &Item, field: &FieldPath) -> Place {
    let layers: &[_] = match item.r#type.role {
        Role::WorkerMachine => &[&MACHINE_TAGS],
        Role::ControlPlaneMachine => &[&MACHINE_TAGS, &CLUSTER_TAGS],
        _ => &[&CLUSTER_TAGS],
    };
    let in_template = || FieldPath::from("additionalTags").join(field.clone());
    let mut places = layers
        .iter()
        .map(|tags| item.blame(&tags.of(item).definition, field.clone(), in_template()));
    let variable = places.find(|place| matches!(place, Place::Variable { .. }));
    variable.unwrap_or_else(|| template::place(&item.id, in_template()))
}

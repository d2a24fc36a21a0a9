//! Warns of a `${VAR}` that has reached a Cluster's variables.

use serde_json::Value;

use crate::finding::{FieldPath, Finding, Owner, Place};
use crate::hooks::wire::Variable;
use crate::manifest::leftover_help;
use crate::topology::codes::NOT_SUBSTITUTED;

/// Only of the first, since all have one cause.
pub fn warn<'a>(
    lists: impl Iterator<Item = (&'a Owner, &'a [Variable])>,
    findings: &mut Vec<Finding>,
) {
    let mut variables = lists.flat_map(|(owner, list)| list.iter().map(move |v| (owner, v)));
    findings.extend(variables.find_map(|(owner, variable)| {
        let (field, help) = first(&variable.value)?;
        let place = Place::Variable {
            set_by: owner.clone(),
            name: variable.name.clone(),
            field,
        };
        let finding = NOT_SUBSTITUTED.at(place, "holds a ${VAR} that was not substituted");
        Some(finding.help(help))
    }));
}

fn first(value: &Value) -> Option<(FieldPath, String)> {
    let below = |step: FieldPath, (rest, help): (FieldPath, _)| (step.join(rest), help);
    match value {
        // One among other words is likely meant for a shell.
        Value::String(text) if text.contains("${") && !text.contains(char::is_whitespace) => {
            Some((FieldPath::default(), leftover_help(text)?))
        }
        Value::Array(items) => (items.iter().enumerate()).find_map(|(index, item)| {
            first(item).map(|found| below(FieldPath::default().index(index), found))
        }),
        Value::Object(fields) => fields.iter().find_map(|(key, field)| {
            first(field).map(|found| below(FieldPath::default().key(key), found))
        }),
        _ => None,
    }
}

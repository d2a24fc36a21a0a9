//! Warns of a `${VAR}` that has reached a Cluster's variables.

use serde_json::Value;

use crate::base::finding::{FieldPath, Finding, Owner, Place};
use crate::capi::wire::Variable;
use crate::input::files::leftover_help;
use crate::simulator::codes::NOT_SUBSTITUTED;

/// Warns only about the first such value, since all have the same cause.
pub fn warn<'a>(
    lists: impl Iterator<Item = (&'a Owner, &'a [Variable])>,
    findings: &mut Vec<Finding>,
) {
    let mut variables = lists.flat_map(|(owner, list)| list.iter().map(move |v| (owner, v)));
    findings.extend(variables.find_map(|(owner, variable)| {
        let field = first(&variable.value)?;
        let place = Place::Variable {
            set_by: owner.clone(),
            name: variable.name.clone(),
            field,
        };
        let finding = NOT_SUBSTITUTED.of_field(place, "holds a ${VAR} that was not substituted");
        let help = "unless you want it to stay, substitute it with --env, --env-file or clusterctl";
        Some(finding.help(help))
    }));
}

fn first(value: &Value) -> Option<FieldPath> {
    let here = FieldPath::default;
    match value {
        // One among other words is likely meant for a shell.
        Value::String(text) if text.contains("${") && !text.contains(char::is_whitespace) => {
            leftover_help(text).map(|_| here())
        }
        Value::Array(items) => (items.iter().enumerate())
            .find_map(|(index, item)| first(item).map(|rest| here().index(index).join(rest))),
        Value::Object(fields) => (fields.iter())
            .find_map(|(key, field)| first(field).map(|rest| here().key(key).join(rest))),
        _ => None,
    }
}

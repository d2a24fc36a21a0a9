//! Warns of an override that nothing reads, or that loses settings because it replaces the whole
//! variable.

use serde_json::Value;

use super::Group;
use super::variables::Values;
use crate::base::finding::{FieldPath, Place, Segment};
use crate::base::json;
use crate::capi::wire::Variable;
use crate::engine::variables::Root;
use crate::engine::variables::pool::POOL_CONFIG;
use crate::simulator::api::Report;
use crate::simulator::class::{Class, Definition, INLINE};
use crate::simulator::codes::{OVERRIDE_DROPS_SETTINGS, UNUSED_VARIABLE};

/// The fields that a failure domain replaces. A pool that has a failure domain is expected to omit
/// them.
const PLACEMENT: [&str; 3] = ["cluster", "subnet", "subnets"];
const MOST_NAMED: usize = 6;

pub fn warn(groups: &[Group], values: &Values, class: &Class, report: &mut Report) {
    for group in groups {
        let owner = &group.entry.owner;
        for Variable { name, value } in &group.entry.overrides {
            let is_inline = |found: &Definition| found.is_read && found.sources == [INLINE];
            if class.variables.by_name.get(name).is_some_and(is_inline)
                && !group.blueprint.inline_reads.contains(name)
            {
                let place = Place::Variable {
                    set_by: owner.clone(),
                    name: name.clone(),
                    field: FieldPath::default(),
                };
                let message =
                    format!("no patch of {owner} reads {name:?}, so its override has no effect");
                report
                    .findings
                    .push(UNUSED_VARIABLE.at(place, message).affecting(owner));
                continue;
            }
            let general = values
                .of_cluster
                .iter()
                .find(|general| general.name == *name);
            let written = values.as_written.get(&(owner.clone(), name.clone()));
            let definition = class.variables.by_name.get(name);
            let (Some(general), Some(written), Some(definition)) = (general, written, definition)
            else {
                continue;
            };
            let mut dropped = Vec::new();
            omitted(&general.value, written, &FieldPath::default(), &mut dropped);
            dropped.retain(|(field, setting)| {
                let is_placement = matches!(field.segments().last(), Some(Segment::Key(key))
                    if group.machines.has_failure_domain() && PLACEMENT.contains(&key.as_str()));
                !is_placement
                    && field.find(value) != Some(setting)
                    && could_keep(definition, value, field, setting)
            });
            if dropped.is_empty() {
                continue;
            }
            let mut named: Vec<_> = dropped
                .iter()
                .take(MOST_NAMED)
                .map(|(field, _)| field.to_string())
                .collect();
            if dropped.len() > MOST_NAMED {
                named.push(format!("{} more", dropped.len() - MOST_NAMED));
            }
            let place = Place::Variable {
                set_by: owner.clone(),
                name: name.clone(),
                field: FieldPath::default(),
            };
            let message = format!(
                "the override replaces all of {name:?}, and so drops the Cluster's {}",
                named.join(", ")
            );
            let finding = OVERRIDE_DROPS_SETTINGS.at(place, message).affecting(owner);
            let can_merge =
                name == Root::Worker.name() && class.variables.by_name.contains_key(POOL_CONFIG);
            report.findings.push(finding.help(if can_merge {
                "override poolConfig instead, which is merged over workerConfig"
            } else {
                "repeat in the override the fields that should still apply"
            }));
        }
    }
}

/// Collects the fields of `general` that `special` does not mention.
fn omitted<'a>(
    general: &'a Value,
    special: &Value,
    at: &FieldPath,
    found: &mut Vec<(FieldPath, &'a Value)>,
) {
    let (Value::Object(general), Value::Object(special)) = (general, special) else {
        return;
    };
    // Deep in a variable, an object with none of the other's fields is another way to say the same
    // thing, such as an image's ID for a search, even if the schema does not forbid both.
    let is_disjoint = !special.is_empty() && !special.keys().any(|key| general.contains_key(key));
    if is_disjoint && at.segments().len() > 1 {
        return;
    }
    for (key, setting) in general {
        let field = at.clone().key(key);
        match special.get(key) {
            Some(own) => omitted(setting, own, &field, found),
            None => found.push((field, setting)),
        }
    }
}

/// Whether the override would still be valid with the setting. If not, it chose an alternative,
/// such as an image lookup for an image, and nothing was lost.
fn could_keep(definition: &Definition, value: &Value, field: &FieldPath, setting: &Value) -> bool {
    let (Some((schema, rules)), Some((Segment::Key(key), parent))) =
        (definition.checks.as_deref(), field.segments().split_last())
    else {
        return true;
    };
    let mut kept = value.clone();
    if let Some(parent) = json::find_mut(&mut kept, &parent.into()) {
        json::entry(parent, key).clone_from(setting);
    }
    schema.check(&kept).is_empty()
        && rules
            .check_field(&kept, field.segments())
            .violations
            .is_empty()
}

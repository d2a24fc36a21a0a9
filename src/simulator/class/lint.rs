//! The mistakes in a class's Go templates that show without a Cluster.

use serde_json::Value;

use super::{Class, Expression, Generator, INLINE, Source};
use crate::base::finding::{Finding, did_you_mean};
use crate::base::gotemplate::{Piece, Template};
use crate::base::yaml;
use crate::engine::variables::BUILTIN;
use crate::simulator::codes::{HOW_TO_ENABLE, NEVER_ENABLED, NEVER_SET};

/// Whether no branch of a condition prints `true`. A plain `false` turns a patch off on purpose.
pub fn is_never_true(condition: &Template) -> bool {
    let texts: Option<Vec<_>> = (condition.pieces().into_iter())
        .map(|piece| match piece {
            Piece::Text(text) => Some(yaml::value_from_str(text).unwrap_or_default()),
            Piece::Field(_) | Piece::Computed => None,
        })
        .collect();
    texts.is_some_and(|texts| !texts.contains(&Value::Bool(true)) && texts != [Value::Bool(false)])
}

pub(super) fn conditions(class: &Class, findings: &mut Vec<Finding>) {
    for patch in &class.patches {
        let Generator::Inline(inline) = &patch.generator else {
            continue;
        };
        let place = |expression: &Expression| class.origin.place(expression.field.clone());
        if let Some(condition) = inline
            .enabled_if
            .as_ref()
            .filter(|c| c.is_never_true || prints_no_boolean(class, c))
        {
            let message = format!(
                "the enabledIf of patch {:?} can never give true",
                patch.name
            );
            findings.push(
                NEVER_ENABLED
                    .at(place(condition), message)
                    .help(HOW_TO_ENABLE),
            );
        }
        let operations = inline
            .definitions
            .iter()
            .flat_map(|(_, operations)| operations);
        let values = operations.filter_map(|operation| match &operation.source {
            Source::Template(expression) => Some(expression),
            _ => None,
        });
        for expression in inline.enabled_if.iter().chain(values) {
            for (name, help) in expression
                .template
                .fields()
                .iter()
                .filter_map(|path| schema_of(class, path).err())
            {
                let message = format!(
                    "patch {:?} reads {name}, which no Cluster can set for it",
                    patch.name
                );
                findings.push(NEVER_SET.at(place(expression), message).maybe_help(help));
            }
        }
    }
}

/// Whether a condition only prints a variable that is a list, an object or a number.
fn prints_no_boolean(class: &Class, condition: &Expression) -> bool {
    let mut pieces = condition.template.pieces();
    pieces.retain(|piece| !matches!(piece, Piece::Text(text) if text.trim().is_empty()));
    let [Piece::Field(path)] = &pieces[..] else {
        return false;
    };
    let kind = schema_of(class, path)
        .ok()
        .and_then(|schema| schema["type"].as_str());
    matches!(kind, Some("array" | "object" | "integer" | "number"))
}

/// Null where anything may stand. An error has the path that leads nowhere, and help for it.
fn schema_of<'c>(class: &'c Class, path: &[&str]) -> Result<&'c Value, (String, Option<String>)> {
    let Some((name, keys)) = path.split_first().filter(|(name, _)| **name != BUILTIN) else {
        return Ok(&Value::Null);
    };
    let definition = match class.variables.by_name.get(*name) {
        Some(definition) if definition.is_from(INLINE) => definition,
        Some(_) => {
            let help =
                "an extension defines it, and inline patches get only those of spec.variables";
            return Err(((*name).to_owned(), Some(help.to_owned())));
        }
        None => return Err(((*name).to_owned(), class.variables.suggest(name))),
    };
    let mut schema = definition
        .checks
        .as_ref()
        .map_or(&Value::Null, |checks| checks.0.source());
    for (depth, key) in keys.iter().enumerate() {
        let is_closed = schema["x-kubernetes-preserve-unknown-fields"] != true
            && schema["additionalProperties"].is_null();
        schema = match schema["properties"].as_object() {
            Some(known) if is_closed && !known.contains_key(*key) => {
                let help = did_you_mean(key, known.keys().map(String::as_str));
                return Err((path[..depth + 2].join("."), help));
            }
            _ => &schema["properties"][key],
        };
    }
    Ok(schema)
}

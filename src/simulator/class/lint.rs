//! The mistakes in a class's Go templates that show without a Cluster.

use serde_json::Value;

use super::{Class, Expression, Generator, INLINE, Source};
use crate::base::finding::{Finding, did_you_mean};
use crate::base::gotemplate::{Piece, Template};
use crate::base::yaml;
use crate::engine::variables::BUILTIN;
use crate::simulator::api::Role;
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

impl Class<'_> {
    /// Whether the condition can never be true for any Cluster, in which case it has already been
    /// reported.
    pub fn is_never_true(&self, condition: &Expression) -> bool {
        condition.is_never_true || prints_no_boolean(self, condition)
    }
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
            .filter(|c| class.is_never_true(c))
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
        let roles = inline
            .definitions
            .iter()
            .flat_map(|(selector, _)| selector.roles());
        let roles: Vec<_> = roles.map(Role::key).collect();
        for expression in inline.enabled_if.iter().chain(values) {
            for (name, help) in expression.template.fields().iter().filter_map(|path| {
                unknown_builtin(path, &roles).or_else(|| schema_of(class, path).err())
            }) {
                let message = format!(
                    "patch {:?} reads {name}, which no Cluster can set for this patch",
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

/// Returns an error like that of [`schema_of`], for a field of `builtin` that no template in
/// `roles` receives.
fn unknown_builtin(path: &[&str], roles: &[&str]) -> Option<(String, Option<String>)> {
    const OF_POOL: &[&str] = &[
        "bootstrap",
        "class",
        "infrastructureRef",
        "metadata",
        "name",
        "replicas",
        "topologyName",
        "version",
    ];
    const PARTS: [(&str, &[&str]); 4] = [
        (
            "cluster",
            &[
                "metadata",
                "name",
                "namespace",
                "network",
                "topology",
                "uid",
            ],
        ),
        (
            "controlPlane",
            &["machineTemplate", "metadata", "name", "replicas", "version"],
        ),
        ("machineDeployment", OF_POOL),
        ("machinePool", OF_POOL),
    ];
    let [BUILTIN, part, fields @ ..] = path else {
        return None;
    };
    let Some((_, known)) = PARTS.iter().find(|(name, _)| name == part) else {
        return Some((
            path[..2].join("."),
            did_you_mean(part, PARTS.iter().map(|(name, _)| *name)),
        ));
    };
    if *part != "cluster" && !roles.contains(part) {
        let help = format!(
            "only the templates of a {part} receive this value, and the patch selects none of \
                 those templates"
        );
        return Some((path[..2].join("."), Some(help)));
    }
    let field = fields.first().filter(|field| !known.contains(field))?;
    Some((
        path[..3].join("."),
        did_you_mean(field, known.iter().copied()),
    ))
}

/// Returns the schema at `path`, which is null if any value is allowed. An error has the path that
/// does not exist, and help for it.
fn schema_of<'c>(class: &'c Class, path: &[&str]) -> Result<&'c Value, (String, Option<String>)> {
    let Some((name, keys)) = path.split_first().filter(|(name, _)| **name != BUILTIN) else {
        return Ok(&Value::Null);
    };
    let definition = match class.variables.by_name.get(*name) {
        Some(definition) if definition.is_from(INLINE) => definition,
        Some(_) => {
            let help = "an extension defines this variable, and inline patches receive only the \
                 variables in spec.variables";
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

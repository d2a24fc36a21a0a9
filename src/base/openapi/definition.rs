//! Whether a schema itself is one that Cluster API accepts for a variable.

use serde_json::{Value, json};

use super::walk::{JUNCTORS, subschemas};
use super::{Rules, Schema, Violation, pattern};
use crate::base::finding::{FieldPath, Segment, Wording};
use crate::base::json;

const INT_OR_STRING: &str = "x-kubernetes-int-or-string";
const KEEPS_UNKNOWN: &str = "x-kubernetes-preserve-unknown-fields";

/// Compiles a schema that must be structural, and must accept its own defaults and examples.
pub(crate) fn compile_definition(source: &Value) -> Result<(Schema, Rules), Vec<Violation>> {
    // First, so that the checks below find its patterns compiled.
    let schema = Schema::new(source.clone());
    let mut faults = Vec::new();
    check_structure(source, &FieldPath::default(), &mut faults);
    if !faults.is_empty() {
        return Err(faults);
    }
    let mut rules = Rules::new(source);
    faults.append(&mut rules.faults);
    check_samples(source, &FieldPath::default(), &mut faults);
    match schema {
        Ok(schema) if faults.is_empty() => Ok((schema, rules)),
        Ok(_) => Err(faults),
        Err(error) => Err(vec![
            Violation::new("", error.to_string()).worded(Wording::Sentence),
        ]),
    }
}

fn is_junctor(step: &FieldPath) -> bool {
    matches!(step.segments().first(), Some(Segment::Key(key)) if JUNCTORS.contains(&key.as_str()))
}

fn check_structure(node: &Value, at: &FieldPath, faults: &mut Vec<Violation>) {
    let has = |keyword: &str| node.get(keyword).is_some();
    let has_properties = node["properties"]
        .as_object()
        .is_some_and(|all| !all.is_empty());
    let rules = [
        (
            !has("type") && !has(INT_OR_STRING) && !has(KEEPS_UNKNOWN),
            "type",
            "\"type\" is required",
        ),
        (
            node["type"] == "array" && !has("items"),
            "items",
            "an array needs \"items\"",
        ),
        (
            has(INT_OR_STRING) && has(KEEPS_UNKNOWN),
            KEEPS_UNKNOWN,
            "cannot be set on an integer or string",
        ),
        (
            has_properties && has("additionalProperties"),
            "additionalProperties",
            "cannot be set together with \"properties\"",
        ),
    ];
    for (_, keyword, message) in rules.into_iter().filter(|(is_broken, ..)| *is_broken) {
        faults.push(Violation::new(at.clone().key(keyword), message).worded(Wording::Unknown));
    }
    check_pattern(node, at, faults);

    // This one form, alone or first in an `allOf`, may name types.
    let either = json!([{"type": "integer"}, {"type": "string"}]);
    let exempt = [
        FieldPath::from("anyOf"),
        FieldPath::from("allOf").index(0).key("anyOf"),
    ];
    let exempt = exempt
        .into_iter()
        .filter(|path| path.find(node) == Some(&either));
    let exempt: Vec<_> = exempt.map(|path| at.clone().join(path)).collect();
    for (step, child) in subschemas(node) {
        if is_junctor(&step) {
            check_constraint(child, &at.clone().join(step), &exempt, faults);
        } else {
            check_structure(child, &at.clone().join(step), faults);
        }
    }
}

/// Inside `allOf`, `anyOf`, `oneOf` or `not`, a schema may only constrain values, and not declare
/// them.
fn check_constraint(
    node: &Value,
    at: &FieldPath,
    exempt: &[FieldPath],
    faults: &mut Vec<Violation>,
) {
    if exempt
        .iter()
        .any(|path| at.segments().starts_with(path.segments()))
    {
        return;
    }
    let keywords = node.as_object().into_iter().flat_map(|node| node.keys());
    let is_declaration = |keyword: &&String| {
        keyword.starts_with("x-kubernetes-")
            || ["type", "default", "description", "additionalProperties"]
                .contains(&keyword.as_str())
    };
    let declared = keywords
        .filter(is_declaration)
        .map(|keyword| at.clone().key(keyword));
    let metadata = node["properties"]
        .get("metadata")
        .map(|_| at.clone().join("properties.metadata"));
    let message = "cannot be set inside allOf, anyOf, oneOf or not";
    faults.extend(
        declared
            .chain(metadata)
            .map(|field| Violation::new(field, message)),
    );
    check_pattern(node, at, faults);
    for (step, child) in subschemas(node) {
        check_constraint(child, &at.clone().join(step), exempt, faults);
    }
}

fn check_pattern(node: &Value, at: &FieldPath, faults: &mut Vec<Violation>) {
    if let Some(Err(error)) = node["pattern"].as_str().map(pattern::compile) {
        faults.push(Violation::new(at.clone().key("pattern"), error).worded(Wording::Unknown));
    }
}

/// A default is checked as written, without the defaults of its own fields.
fn check_samples(node: &Value, at: &FieldPath, faults: &mut Vec<Violation>) {
    let options = json::items(&node["enum"]).iter().enumerate();
    let options = options.map(|(index, option)| (FieldPath::from("enum").index(index), option));
    let named = ["default", "example"].map(|key| (FieldPath::from(key), &node[key]));
    let samples: Vec<_> = options
        .chain(named)
        .filter(|(_, sample)| !sample.is_null())
        .collect();
    if !samples.is_empty()
        && let Ok(schema) = Schema::new(node.clone())
    {
        let rules = Rules::new(node);
        for (field, sample) in samples {
            let mut sample = sample.clone();
            if field != "default".into() {
                schema.prune(&mut sample);
            }
            let mut violations = schema.check(&sample);
            if violations.is_empty() {
                violations = rules.check(&sample).violations;
            }
            let field = at.clone().join(field);
            faults.extend(
                violations
                    .into_iter()
                    .map(|found| found.below(field.clone())),
            );
        }
    }
    for (step, child) in subschemas(node).filter(|(step, _)| !is_junctor(step)) {
        check_samples(child, &at.clone().join(step), faults);
    }
}

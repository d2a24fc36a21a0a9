//! The variables that a class defines, itself or through its extensions.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde_json::Value;

use super::discovery::Discovered;
use crate::base::finding::{FieldPath, Finding, Place, did_you_mean};
use crate::base::json;
use crate::base::openapi::{self, Rules, Schema, Skipped, Violation};
use crate::engine::variables::BUILTIN;
use crate::simulator::api::{self, Report};
use crate::simulator::codes::{INVALID_SCHEMA, not_evaluated};
use crate::simulator::extensions::Handler;

/// The source of the variables in `spec.variables`. No patch may have this name.
pub const INLINE: &str = "inline";

pub type Checks = Arc<(Schema, Rules)>;

#[derive(Debug)]
pub struct Definition {
    pub required: bool,
    /// [`INLINE`] and the names of patches. A patch receives only the variables that it defines.
    pub sources: Vec<String>,
    /// Absent if the schema is not valid.
    pub checks: Option<Checks>,
    /// Whether any patch may read the variable.
    pub is_read: bool,
    /// The root of an inline schema, or the handler that returned it.
    place: Place,
}

impl Definition {
    pub fn is_from(&self, source: &str) -> bool {
        self.sources.iter().any(|own| own == source)
    }

    pub fn default(&self) -> Option<&Value> {
        self.checks.as_ref()?.0.source().get("default")
    }

    pub fn not_evaluated(&self, skipped: &Skipped) -> Finding {
        let mut place = self.place.clone();
        if let (true, Place::Object { field, .. }) = (self.is_from(INLINE), &mut place) {
            *field = field.clone().join(skipped.field.clone());
        }
        not_evaluated(skipped, place)
    }
}

#[derive(Debug)]
pub struct Definitions {
    pub by_name: BTreeMap<String, Definition>,
    /// Whether every source has answered, so that any other variable name is known to be undefined.
    pub is_complete: bool,
}

impl Definitions {
    pub(super) fn inline(list: &Value, report: &mut Report) -> Self {
        let mut by_name = BTreeMap::new();
        for (index, variable) in json::items(list).iter().enumerate() {
            let entry = FieldPath::from("spec.variables").index(index);
            let root = entry.clone().join("schema.openAPIV3Schema");
            let name = json::text_at(variable, "name");
            if let Some(fault) = check_name(name, by_name.contains_key(name)) {
                report.refuse(entry.clone().key("name"), fault);
            }
            for violation in api::check_metadata(variable, "deprecatedV1Beta1Metadata") {
                report.add_violation(&INVALID_SCHEMA, &entry, violation);
            }
            let checks = compile(variable["schema"]["openAPIV3Schema"].clone());
            let checks = checks.map_err(|violations| {
                for violation in violations {
                    report.add_violation(&INVALID_SCHEMA, &root, violation);
                }
            });
            let definition = Definition {
                required: variable["required"] == true,
                sources: vec![INLINE.to_owned()],
                checks: checks.ok(),
                is_read: false,
                place: report.origin.place(root),
            };
            by_name.insert(name.to_owned(), definition);
        }
        Self {
            by_name,
            is_complete: true,
        }
    }

    /// Adds the variables of the patch `source`, if its handler has answered.
    pub(super) fn discover(
        &mut self,
        source: &str,
        handler: &Handler,
        answer: Option<&[Discovered]>,
        findings: &mut Vec<Finding>,
    ) {
        self.is_complete &= answer.is_some();
        for variable in answer.unwrap_or_default() {
            let name = &variable.name;
            let mut refuse = |fault: &str| {
                let message = format!(
                    "{} defines the variable {name:?}, but {fault}",
                    handler.name
                );
                findings.push(INVALID_SCHEMA.at(handler.place.clone(), message));
            };
            let earlier = self.by_name.get_mut(name);
            let is_repeat = earlier.as_ref().is_some_and(|known| known.is_from(source));
            check_name(name, is_repeat).inspect(|fault| refuse(fault));
            let checks = variable.checks.as_ref().map_err(|violations| {
                for Violation { field, message, .. } in violations {
                    refuse(&format!(
                        "{}: {message}",
                        FieldPath::from("schema").join(field.clone())
                    ));
                }
            });
            let Some(earlier) = earlier else {
                let definition = Definition {
                    required: variable.required,
                    sources: vec![source.to_owned()],
                    checks: checks.ok().cloned(),
                    is_read: true,
                    place: handler.place.clone(),
                };
                self.by_name.insert(name.clone(), definition);
                continue;
            };
            let schemas = earlier.checks.as_ref().zip(checks.ok());
            let differs = schemas.is_some_and(|(old, new)| old.0.source() != new.0.source());
            if differs || earlier.required != variable.required {
                refuse(&format!(
                    "{:?} defines it differently",
                    earlier.sources.join(", ")
                ));
            }
            earlier.is_read = true;
            earlier.sources.push(source.to_owned());
        }
    }

    /// The checks of each variable that has any.
    pub fn checks(&self) -> BTreeMap<String, Checks> {
        let all = self.by_name.iter();
        all.filter_map(|(name, found)| Some((name.clone(), found.checks.clone()?)))
            .collect()
    }

    /// Help for a name that is not defined.
    pub fn suggest(&self, name: &str) -> Option<String> {
        let names: Vec<_> = self.by_name.keys().map(String::as_str).collect();
        let listed =
            || (!names.is_empty()).then(|| format!("the class defines {}", names.join(", ")));
        did_you_mean(name, names.iter().copied()).or_else(listed)
    }
}

fn check_name(name: &str, is_repeat: bool) -> Option<&'static str> {
    match name {
        "" => Some("a variable needs a name"),
        BUILTIN => Some("the name \"builtin\" is reserved"),
        _ if name.contains('.') => Some("a variable's name cannot contain \".\""),
        _ => is_repeat.then_some("the name is defined more than once"),
    }
}

pub(super) fn compile(mut schema: Value) -> Result<Checks, Vec<Violation>> {
    let mut violations = Vec::new();
    decode(&mut schema, &FieldPath::default(), &mut violations);
    if violations.is_empty() {
        openapi::compile_definition(&schema).map(Arc::new)
    } else {
        Err(violations)
    }
}

/// Keeps only the parts of a schema that Cluster API's Go type can hold, and reports what that type
/// cannot decode.
fn decode(node: &mut Value, at: &FieldPath, violations: &mut Vec<Violation>) {
    let Some(keywords) = api::schema_node() else {
        return;
    };
    keywords.drop_nulls(node);
    keywords.prune(node);
    let faults = keywords.check(node).into_iter();
    let faults = faults.chain(api::check_metadata(node, "x-metadata"));
    violations.extend(faults.map(|fault| fault.below(at.clone())));
    keywords.drop_mistyped(node);
    if let Value::Object(fields) = node {
        let is_zero = |value: &Value| {
            *value == false || *value == "" || value.as_array().is_some_and(Vec::is_empty)
        };
        fields
            .retain(|key, value| matches!(key.as_str(), "default" | "example") || !is_zero(value));
    }
    let children: Vec<_> = openapi::subschemas(node).map(|(step, _)| step).collect();
    for step in children {
        if let Some(child) = json::find_mut(node, &step) {
            decode(child, &at.clone().join(step), violations);
        }
    }
}

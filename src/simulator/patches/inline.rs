//! Inline patches: `enabledIf`, values and their application.

use std::collections::BTreeMap;

use serde_json::Value;

use super::stored_form::{self, Found};
use super::{Run, go_patch, lists};
use crate::base::finding::Finding;
use crate::base::gotemplate::{Misprint, NO_VALUE, Printed};
use crate::base::{json, yaml};
use crate::engine::variables::BUILTIN;
use crate::simulator::class::{Expression, INLINE, InlinePatch, Operation, Source};
use crate::simulator::codes::{
    DROPPED_WHEN_STORED, HOW_TO_ENABLE, LIST_OVERWRITTEN, MAY_NEED_WEBHOOK, MISPRINTED_VALUE,
    NEVER_ENABLED, PATCH_FAILED,
};
use crate::simulator::desired::{Desired, Part, Unit, Write};
use crate::simulator::journal::{self, InlineWrite};

/// What the inline patches of one Cluster share.
#[derive(Default)]
pub struct State {
    /// The variables of each unit, which are the same for every inline patch.
    variables: BTreeMap<usize, Value>,
    /// The paths that failed operations would have written, by unit and part.
    unwritten: BTreeMap<(usize, usize), Vec<String>>,
}

impl State {
    pub fn has_failed(&self) -> bool {
        self.unwritten.values().any(|paths| !paths.is_empty())
    }
}

impl<'a> Run<'a, '_> {
    pub(super) fn run_inline(
        &mut self,
        name: &'a str,
        patch: &'a InlinePatch,
        desired: &mut Desired<'a>,
        state: &mut State,
    ) {
        for (index, unit) in desired.units.iter_mut().enumerate() {
            for position in 0..unit.parts.len() {
                let (group, template) = (unit.group, &unit.parts[position].source.reference);
                let definitions = patch.definitions.iter();
                let selected =
                    definitions.filter(|(selector, _)| selector.matches(group.blueprint, template));
                let operations: Vec<_> = selected.flat_map(|(_, operations)| operations).collect();
                if operations.is_empty() {
                    continue;
                }
                let variables = state
                    .variables
                    .entry(index)
                    .or_insert_with(|| self.merged(&desired.builtin, unit));
                let mut step = Step {
                    run: self,
                    name,
                    variables,
                    part: &mut unit.parts[position],
                    unwritten: state.unwritten.entry((index, position)).or_default(),
                    findings: Vec::new(),
                };
                step.run(patch.enabled_if.as_ref(), &operations);
                let findings = step.findings.into_iter().map(|found| {
                    if found.is_error() {
                        found.affecting(&group.entry.owner)
                    } else {
                        found
                    }
                });
                self.report.findings.extend(findings);
            }
        }
    }

    /// An override replaces a variable whole. Only `builtin` is merged.
    fn merged(&self, builtin: &Value, unit: &Unit) -> Value {
        let set = self.defined_by(INLINE, self.variables);
        let set = set.chain(self.defined_by(INLINE, &unit.group.entry.overrides));
        let mut merged: Value = set
            .map(|variable| (variable.name.clone(), variable.value.clone()))
            .collect();
        let shares = [builtin]
            .into_iter()
            .chain(&unit.builtin)
            .filter_map(Value::as_object);
        let builtin: Value = shares
            .flatten()
            .map(|(key, share)| (key.clone(), share.clone()))
            .collect();
        json::set(&mut merged, BUILTIN, builtin);
        merged
    }
}

/// One patch at work on one template.
struct Step<'a, 's> {
    run: &'s Run<'a, 's>,
    name: &'a str,
    variables: &'s Value,
    part: &'s mut Part<'a>,
    unwritten: &'s mut Vec<String>,
    findings: Vec<Finding>,
}

impl<'a> Step<'a, '_> {
    fn run(&mut self, enabled_if: Option<&Expression>, operations: &[&'a Operation]) {
        match enabled_if.map(|condition| self.evaluate(condition).map(|(value, _)| value)) {
            None | Some(Ok(Value::Bool(true))) => {}
            Some(Ok(Value::Bool(false) | Value::Null)) => return,
            Some(Ok(other)) => {
                let condition =
                    enabled_if.filter(|c| other != NO_VALUE && !self.run.class.is_never_true(c));
                self.findings
                    .extend(condition.map(|condition| self.not_a_boolean(condition, &other)));
                return;
            }
            Some(Err(finding)) => {
                self.findings.push(*finding);
                self.unwritten
                    .extend(operations.iter().map(|operation| operation.path.clone()));
                return;
            }
        }
        for operation in operations {
            let written = match self.value(operation) {
                Ok(value) => self.write(operation, value, enabled_if),
                Err(finding) => {
                    self.findings.push(*finding);
                    false
                }
            };
            if !written {
                self.unwritten.push(operation.path.clone());
            }
        }
    }

    fn value(&mut self, operation: &Operation) -> Result<Value, Box<Finding>> {
        match &operation.source {
            Source::Literal(value) => Ok(value.clone()),
            Source::Template(expression) => {
                let (value, misprint) = self.evaluate(expression)?;
                self.findings
                    .extend(misprint.map(|misprint| self.misprinted(expression, &misprint)));
                Ok(value)
            }
            Source::Variable(path) => lookup(self.variables, path).cloned().map_err(|unset| {
                let place = self
                    .run
                    .class
                    .origin
                    .place(operation.entry.clone().join("valueFrom.variable"));
                let message = format!("patch {:?} reads {path}, but {unset} is not set", self.name);
                let help =
                    "set it in the Cluster, give it a default, or guard the patch with enabledIf";
                Box::new(PATCH_FAILED.at(place, message).help(help))
            }),
        }
    }

    fn evaluate(&self, expression: &Expression) -> Result<(Value, Option<Misprint>), Box<Finding>> {
        let fail = |reason: String| {
            let place = self.run.class.origin.place(expression.field.clone());
            Box::new(PATCH_FAILED.at(
                place,
                format!("the template of patch {:?} {reason}", self.name),
            ))
        };
        let (text, misprints) = expression
            .template
            .render_noting(self.variables)
            .map_err(|error| fail(format!("fails at {error}")))?;
        let value = yaml::value_from_str(&text)
            .map_err(|error| fail(format!("does not give valid YAML: {error}")))?;
        let misprint = misprints
            .into_iter()
            .find(|misprint| shows(&value, misprint));
        Ok((value, misprint))
    }

    fn not_a_boolean(&self, condition: &Expression, value: &Value) -> Finding {
        let found = match value {
            Value::String(_) => "text",
            Value::Number(_) => "a number",
            Value::Array(_) => "a list",
            _ => "an object",
        };
        let message = format!(
            "the enabledIf of patch {:?} gives {found}, so the patch is not applied",
            self.name
        );
        let place = self.run.class.origin.place(condition.field.clone());
        NEVER_ENABLED.at(place, message).help(HOW_TO_ENABLE)
    }

    fn misprinted(&self, expression: &Expression, misprint: &Misprint) -> Finding {
        let (what, help) = match misprint.of {
            Printed::Nothing
                if expression
                    .template
                    .fields()
                    .iter()
                    .all(|path| path.first() == Some(&BUILTIN)) =>
            {
                (
                    "\"<no value>\" for a field of builtin that this template is not given",
                    "a template receives only builtin.cluster, and the fields of builtin for its \
                     own control plane or pool",
                )
            }
            Printed::Mismatch => (
                "an error of printf, as in %!d(float64=5)",
                "every number is a float here, so pipe it through `int64` for %d, and check that \
                 each verb has a value that is set",
            ),
            Printed::Nothing => (
                "\"<no value>\" for a variable that is not set",
                "set the variable, give it a default, or guard the patch with enabledIf",
            ),
            Printed::Float => (
                "a large number with an exponent, as in 1e+06",
                "every number is a float here; print it with `| int64`",
            ),
            Printed::List => (
                "a list in Go's notation, with spaces and no commas, so the result is one string",
                "print it with `| toJson`, or use valueFrom.variable",
            ),
            Printed::Map => (
                "an object in Go's notation, as in map[a:b], so the result is a string",
                "print it with `| toJson`, or use valueFrom.variable",
            ),
        };
        let message = format!("the template of patch {:?} prints {what}", self.name);
        MISPRINTED_VALUE
            .at(
                self.run.class.origin.place(expression.field.clone()),
                message,
            )
            .help(help)
    }

    fn write(
        &mut self,
        operation: &'a Operation,
        value: Value,
        enabled_if: Option<&Expression>,
    ) -> bool {
        let Operation {
            op, path, place, ..
        } = operation;
        let (name, id) = (self.name, &self.part.source.id);
        match stored_form::prepare(self.part, op, path) {
            Found::AsWritten => {}
            Found::Dropped(field) => {
                let message = format!(
                    "in {id}, patch {name:?} cannot {op} {path}: {field} is empty, and is dropped when the template is stored"
                );
                let help = format!(
                    "give the field content in the template, or have the patch add all of {field}"
                );
                self.findings
                    .push(DROPPED_WHEN_STORED.at(place.clone(), message).help(help));
            }
            Found::Assumed(field) => {
                let message = format!("patch {name:?} needs {field}, which {id} lacks");
                let help = "the provider's webhook may add it; put it in the template to be sure";
                self.findings
                    .push(MAY_NEED_WEBHOOK.at(place.clone(), message).help(help));
            }
        }
        if op != "remove"
            && let Some(list) = lists::overwritten(&self.part.template, op, path, &value)
        {
            let message = format!(
                "patch {name:?} overwrites {list} in {id}, and drops the entries that it held"
            );
            let help = format!("to keep them, add each new entry at {list}/-");
            self.findings
                .push(LIST_OVERWRITTEN.at(place.clone(), message).help(help));
        }
        let change = go_patch::Operation {
            op: op.clone(),
            path: path.clone(),
            value: Some(value),
            from: None,
        };
        let reason = match change.apply(&mut self.part.template) {
            Ok(path) => {
                self.part.note(|template| {
                    let (copies, expression) = match &operation.source {
                        Source::Literal(_) => (None, None),
                        Source::Variable(path) => (Some(path.clone()), None),
                        Source::Template(expression) => (None, Some(expression)),
                    };
                    let expressions = expression.into_iter().chain(enabled_if);
                    journal::Step::Inline(InlineWrite {
                        patch: name.to_owned(),
                        place: place.clone(),
                        target: journal::field_at(&path, template),
                        copies,
                        reads: expressions.flat_map(|e| e.reads(self.variables)).collect(),
                    })
                });
                self.part.writes.push(Write {
                    path,
                    patch: name,
                    place,
                    is_inline: true,
                });
                return true;
            }
            Err(reason) => reason,
        };
        if !self
            .unwritten
            .iter()
            .any(|earlier| path.starts_with(earlier.as_str()))
        {
            let help = match op.as_str() {
                "add" => {
                    "add does not create parents: put them in the template, or add the parent with its content"
                }
                "replace" => {
                    "replace needs the field to exist in the template, while add needs only its \
                     parent; if the provider's CRD gives the field a default, pass --crds"
                }
                _ => "remove needs the field to be in the template",
            };
            let message = format!("in {id}, patch {name:?} {reason}");
            self.findings
                .push(PATCH_FAILED.at(place.clone(), message).help(help));
        }
        false
    }
}

/// Whether a misprint ends up as a string in `value`. A misprint that YAML reads as a number, or
/// that is in a comment, does no harm.
fn shows(value: &Value, misprint: &Misprint) -> bool {
    let printed = match misprint.of {
        // YAML takes the brackets for its own, and what is between them for one text.
        Printed::List => misprint.text.trim_matches(['[', ']']),
        _ => &misprint.text,
    };
    match value {
        Value::String(text) => text.contains(printed),
        Value::Array(items) => items.iter().any(|item| shows(item, misprint)),
        Value::Object(fields) => fields
            .iter()
            .any(|(key, field)| key.contains(printed) || shows(field, misprint)),
        _ => false,
    }
}

/// Follows a path such as `a.b[0].c`, or returns the path up to its first missing step.
fn lookup<'v, 'p>(variables: &'v Value, path: &'p str) -> Result<&'v Value, &'p str> {
    let mut end = 0;
    path.split('.').try_fold(variables, |node, step| {
        end += step.len() + 1;
        let (key, index) = step
            .split_once('[')
            .map_or((step, None), |(key, rest)| (key, Some(rest)));
        let child = match node {
            Value::Array(items) => key.parse().ok().and_then(|index: usize| items.get(index)),
            _ => node.get(key),
        };
        let element = |index: &str| child?.get(index.split_once(']')?.0.parse::<usize>().ok()?);
        index.map_or(child, element).ok_or(&path[..end - 1])
    })
}

//! Defaults and checks a Cluster's variables, as its mutating webhook does.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde_json::{Value, json};

use super::Cluster;
use crate::base::finding::{FieldPath, Owner, Place, Wording};
use crate::base::json;
use crate::base::openapi::{Verdict, Violation};
use crate::capi::wire::Variable;
use crate::capi::{self, Variables};
use crate::simulator::Rendered;
use crate::simulator::api::{Report, Role};
use crate::simulator::class::{Checks, Class, Definition};
use crate::simulator::codes::{
    REQUIRED_VARIABLE, SCHEMA_VIOLATION, UNDEFINED_VARIABLE, UNUSED_VARIABLE,
};

const LIST: &str = "spec.topology.variables";

pub struct Values {
    /// The Cluster's own variables, with their defaults.
    pub of_cluster: Vec<Variable>,
    /// Each override before its defaults were filled in.
    pub as_written: BTreeMap<(Owner, String), Value>,
    /// Whether patches can rely on the values. Unknown fields have been left out of them.
    pub are_valid: bool,
}

impl Cluster {
    /// Writes the defaults into the Cluster, and hands each entry its overrides.
    pub(super) fn settle_variables(&mut self, class: &Class, earlier: Option<&Rendered>) -> Values {
        let passed = earlier.and_then(|earlier| {
            let lists = capi::Cluster(earlier.objects.first()?).variable_lists();
            Some((&earlier.checks, lists.collect()))
        });
        let mut run = Run {
            class,
            passed,
            report: &mut self.report,
            values: Values {
                of_cluster: Vec::new(),
                as_written: BTreeMap::new(),
                are_valid: true,
            },
        };
        let mut of_cluster = run.settle_list(&mut self.object, &LIST.into(), &Owner::Cluster);
        let written = of_cluster.len();
        run.complete(&mut of_cluster);
        if of_cluster.len() > written {
            json::set(&mut self.object, LIST, json!(of_cluster));
        }
        for entry in self
            .entries
            .iter_mut()
            .filter(|entry| entry.role != Role::Infrastructure)
        {
            let list = entry.path.clone().join("variables.overrides");
            entry.overrides = run.settle_list(&mut self.object, &list, &entry.owner);
        }
        Values {
            of_cluster,
            ..run.values
        }
    }
}

/// The checks of the Cluster's earlier state, and the values that passed them.
type Passed<'a> = (&'a BTreeMap<String, Checks>, BTreeMap<Owner, Variables<'a>>);

struct Run<'a> {
    class: &'a Class<'a>,
    passed: Option<Passed<'a>>,
    report: &'a mut Report,
    values: Values,
}

impl Run<'_> {
    fn settle_list(
        &mut self,
        cluster: &mut Value,
        list: &FieldPath,
        owner: &Owner,
    ) -> Vec<Variable> {
        let entries = json::find_mut(cluster, list).and_then(Value::as_array_mut);
        let definitions = &self.class.variables;
        let mut variables = Vec::new();
        for (index, entry) in entries.into_iter().flatten().enumerate() {
            let name = json::text_at(entry, "name").to_owned();
            let field = || list.clone().index(index).key("name");
            let Some(definition) = definitions.by_name.get(&name) else {
                self.values.are_valid = false;
                if definitions.is_complete {
                    let message = format!("{} defines no variable {name:?}", self.class.origin.id);
                    self.report.advise(
                        &UNDEFINED_VARIABLE,
                        field(),
                        message,
                        definitions.suggest(&name),
                    );
                }
                continue;
            };
            let value = json::entry(entry, "value");
            if *owner != Owner::Cluster {
                self.values
                    .as_written
                    .insert((owner.clone(), name.clone()), value.clone());
            }
            // A live Cluster holds the defaults as if they had been set.
            if !definition.is_read && self.class.is_sound && definition.default() != Some(value) {
                let message = format!(
                    "no patch of {} reads {name:?}, so it has no effect",
                    self.class.origin.id
                );
                self.report.add(&UNUSED_VARIABLE, field(), message);
            }
            self.settle(&name, value, definition, owner);
            variables.push(Variable {
                name,
                value: value.clone(),
            });
        }
        variables
    }

    /// Adds the variables that are not set but have a default, in the order of their names.
    fn complete(&mut self, variables: &mut Vec<Variable>) {
        for (name, definition) in &self.class.variables.by_name {
            if variables.iter().any(|variable| variable.name == *name) {
                continue;
            }
            if definition.default().is_some() {
                let mut value = Value::Null;
                self.settle(name, &mut value, definition, &Owner::Cluster);
                variables.push(Variable {
                    name: name.clone(),
                    value,
                });
            } else if definition.required && definition.checks.is_some() {
                self.values.are_valid = false;
                let message = format!("{} requires the variable {name:?}", self.class.origin.id);
                self.report.add(&REQUIRED_VARIABLE, LIST, message);
            }
        }
    }

    fn settle(&mut self, name: &str, value: &mut Value, definition: &Definition, owner: &Owner) {
        let Some(checks) = &definition.checks else {
            return;
        };
        let (schema, rules) = &**checks;
        schema.apply_defaults(value);
        if let Some((earlier, lists)) = &self.passed
            && earlier
                .get(name)
                .is_some_and(|other| Arc::ptr_eq(other, checks))
            && lists.get(owner).and_then(|list| list.get(name)) == Some(value)
        {
            return;
        }
        let mut violations = match value {
            Value::Null => {
                vec![Violation::new("", "the variable needs a value").worded(Wording::Sentence)]
            }
            _ => schema.check(value),
        };
        // A misspelt field should not hide what else is wrong.
        let unknown = if violations.is_empty() {
            0
        } else {
            schema.prune(value).len()
        };
        let is_typed = violations.len() == unknown;
        let verdict = if is_typed {
            rules.check(value)
        } else {
            Verdict::default()
        };
        self.values.are_valid &= is_typed && verdict.violations.is_empty();
        violations.extend(verdict.violations);

        let findings = &mut self.report.findings;
        findings.extend(
            verdict
                .skipped
                .iter()
                .map(|rule| definition.not_evaluated(rule)),
        );
        findings.extend(violations.into_iter().map(|violation| {
            let place = Place::Variable {
                set_by: owner.clone(),
                name: name.to_owned(),
                field: violation.field.clone(),
            };
            violation.finding(&SCHEMA_VIOLATION, place).affecting(owner)
        }));
    }
}

//! The CEL rules of a schema, in `x-kubernetes-validations`.
//!
//! The parser and Kubernetes' function libraries come from `kube-cel`. Its validator is not
//! used: it escapes `_` in field names, which Kubernetes does not, makes a whole `number` an
//! `int`, cannot parse `.?field`, and puts values into its messages.

mod cost;
mod evaluate;
mod functions;
mod rule;
mod syntax;
mod transition;
mod values;

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use super::Violation;
use super::walk::{self, Step};
use crate::base::finding::{FieldPath, Segment};
use crate::base::json;
use cost::{Estimates, Meter, Occurrences};
use rule::{Outcome, Rule};
pub(crate) use syntax::STACK;
use transition::Transition;

const KEYWORD: &str = "x-kubernetes-validations";

/// The compiled rules of a schema.
#[derive(Debug)]
pub(crate) struct Rules {
    root: Option<Node>,
    transitions: Vec<Transition>,
    /// The rules that Kubernetes would not compile or finds too costly, by their paths in the
    /// schema.
    pub(super) faults: Vec<Violation>,
}

/// A rule that we cannot evaluate, although Kubernetes may.
#[derive(Debug)]
pub(crate) struct Skipped {
    /// The rule's path in the schema.
    pub(crate) field: FieldPath,
    pub(crate) rule: String,
    pub(crate) reason: String,
}

#[derive(Debug, Default)]
pub(crate) struct Verdict {
    pub(crate) violations: Vec<Violation>,
    pub(crate) skipped: Vec<Skipped>,
}

impl Verdict {
    /// `field` leads to the value that the rule has checked.
    fn add(&mut self, outcome: Outcome, field: impl FnOnce() -> FieldPath) {
        match outcome {
            Outcome::Holds => {}
            Outcome::Broken(found) => self.violations.push(found.below(field())),
            Outcome::Unknown(skipped) => self.skipped.push(skipped),
        }
    }
}

impl From<Vec<Violation>> for Verdict {
    fn from(violations: Vec<Violation>) -> Self {
        let skipped = Vec::new();
        Self {
            violations,
            skipped,
        }
    }
}

/// A part of the schema with rules in or below it. The other parts are left out.
#[derive(Debug)]
struct Node {
    /// The rules, with the schema of their `self`, and the properties that no rule reads and that
    /// `self` can therefore omit.
    rules: Option<(Value, BTreeSet<String>, Vec<Rule>)>,
    properties: BTreeMap<String, Node>,
    /// For the items of a list or the values of a map.
    elements: Option<Box<Node>>,
}

/// The position of a part of the schema within the whole.
struct Place {
    at: FieldPath,
    in_list: bool,
    values: Occurrences,
}

impl Rules {
    pub(crate) fn new(schema: &Value) -> Self {
        let mut rules = Self {
            root: None,
            transitions: Vec::new(),
            faults: Vec::new(),
        };
        let mut estimates = Estimates::default();
        let root = Place {
            at: FieldPath::default(),
            in_list: false,
            values: Occurrences::ROOT,
        };
        rules.root = rules.compile(schema, &root, &mut estimates);
        rules.faults.extend(estimates.faults());
        rules
    }

    fn compile(
        &mut self,
        schema: &Value,
        place: &Place,
        estimates: &mut Estimates,
    ) -> Option<Node> {
        let Place {
            at,
            in_list,
            values,
        } = place;
        let mut rules = Vec::new();
        for (index, source) in json::items(&schema[KEYWORD]).iter().enumerate() {
            let field = at.clone().key(KEYWORD).index(index);
            let rule = Rule::compile(source, schema, field, *in_list);
            match rule.inspect(|rule| rule.estimate(schema, *values, estimates)) {
                Ok(rule) if rule.needs_old_self => {
                    self.transitions.push(Transition::new(rule, schema, at));
                }
                Ok(rule) => rules.push(rule),
                Err(fault) => self.faults.push(fault),
            }
        }
        let declared = schema["properties"].as_object().into_iter().flatten();
        let properties: BTreeMap<_, _> = declared
            .filter_map(|(name, child)| {
                let at = at.clone().key("properties").key(name);
                let node = self.compile(child, &Place { at, ..*place }, estimates)?;
                Some((name.clone(), node))
            })
            .collect();
        let elements = ["items", "additionalProperties"]
            .into_iter()
            .find_map(|key| {
                let child = schema.get(key)?;
                let place = Place {
                    at: at.clone().key(key),
                    in_list: *in_list || key == "items",
                    values: values.within(schema),
                };
                self.compile(child, &place, estimates)
            });
        (!rules.is_empty() || !properties.is_empty() || elements.is_some()).then(|| Node {
            rules: (!rules.is_empty()).then(|| {
                let unread = values::unread(schema, json::items(&schema[KEYWORD]));
                (schema.clone(), unread, rules)
            }),
            properties,
            elements: elements.map(Box::new),
        })
    }

    /// Evaluates the rules as on creation. `value` must have passed the schema.
    pub(crate) fn check(&self, value: &Value) -> Verdict {
        self.check_field(value, &[])
    }

    /// Like [`Self::check`], but only the rules that can see `field`: those above, at and below it.
    pub(crate) fn check_field(&self, value: &Value, field: &[Segment]) -> Verdict {
        let mut verdict = Verdict::default();
        if let Some(root) = &self.root {
            stacker::maybe_grow(STACK, STACK, || {
                root.check(
                    value,
                    field,
                    &mut Vec::new(),
                    &mut Meter::default(),
                    &mut verdict,
                );
            });
        }
        verdict
    }

    pub(crate) fn has_transitions(&self) -> bool {
        !self.transitions.is_empty()
    }

    /// Evaluates the rules that use `oldSelf`. `new` must have passed the schema.
    pub(crate) fn check_update(&self, old: &Value, new: &Value) -> Verdict {
        let (mut meter, mut verdict) = (Meter::default(), Verdict::default());
        for transition in &self.transitions {
            stacker::maybe_grow(STACK, STACK, || {
                transition.check(old, new, &mut meter, &mut verdict);
            });
        }
        verdict
    }
}

impl Node {
    fn check<'a>(
        &self,
        value: &'a Value,
        only: &[Segment],
        steps: &mut Vec<Step<'a>>,
        meter: &mut Meter,
        verdict: &mut Verdict,
    ) {
        if let Some((schema, unread, rules)) = self.rules.as_ref().filter(|_| !value.is_null()) {
            let seen = values::convert(schema, value, unread);
            for rule in rules {
                if meter.has_stopped() {
                    return;
                }
                let outcome = rule.evaluate((value, &seen), None, meter);
                verdict.add(outcome, || walk::path(steps));
            }
        }
        let elements = self.elements.as_deref();
        let fields = value.as_object().into_iter().flatten();
        let fields = fields
            .map(|(key, field)| (Step::Key(key), self.properties.get(key).or(elements), field));
        let items = json::items(value).iter().enumerate();
        let items = items.map(|(index, item)| (Step::Index(index), elements, item));
        for (step, node, child) in fields.chain(items) {
            let leads_there = match (only.get(steps.len()), &step) {
                (Some(Segment::Key(wanted)), Step::Key(key)) => wanted == key,
                _ => true,
            };
            if let Some(node) = node.filter(|_| leads_there) {
                steps.push(step);
                node.check(child, only, steps, meter, verdict);
                steps.pop();
            }
        }
    }
}

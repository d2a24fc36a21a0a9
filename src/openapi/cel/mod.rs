//! The CEL rules of a schema, in `x-kubernetes-validations`.
//!
//! The interpreter and Kubernetes' function libraries come from `kube-cel`. Its validator is not
//! used: it escapes `_` in field names, which Kubernetes does not, makes a whole `number` an
//! `int`, cannot parse `.?field`, and puts values into its messages.

mod functions;
mod rule;
mod syntax;
mod transition;
mod values;

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use super::Violation;
use super::walk::{self, Step};
use crate::finding::{FieldPath, Segment};
use crate::json;
use rule::{Outcome, Rule};
pub(crate) use syntax::STACK;
use transition::Transition;

const KEYWORD: &str = "x-kubernetes-validations";

/// The compiled rules of a schema.
#[derive(Debug)]
pub(crate) struct Rules {
    root: Option<Node>,
    transitions: Vec<Transition>,
    /// The rules that Kubernetes would not compile, by their paths in the schema.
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
    /// `field` leads to the value that the rule has judged.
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
    /// The rules, with the schema that types their `self` and the properties that none of them
    /// reads, which `self` can do without.
    rules: Option<(Value, BTreeSet<String>, Vec<Rule>)>,
    properties: BTreeMap<String, Node>,
    /// For the items of a list or the values of a map.
    elements: Option<Box<Node>>,
}

impl Rules {
    pub(crate) fn new(schema: &Value) -> Self {
        let mut rules = Self {
            root: None,
            transitions: Vec::new(),
            faults: Vec::new(),
        };
        rules.root = rules.compile(schema, &FieldPath::default(), false);
        rules
    }

    fn compile(&mut self, schema: &Value, at: &FieldPath, in_list: bool) -> Option<Node> {
        let mut rules = Vec::new();
        for (index, source) in json::items(&schema[KEYWORD]).iter().enumerate() {
            let field = at.clone().key(KEYWORD).index(index);
            match Rule::compile(source, schema, field, in_list) {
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
                let node = self.compile(child, &at.clone().key("properties").key(name), in_list)?;
                Some((name.clone(), node))
            })
            .collect();
        let elements = ["items", "additionalProperties"]
            .into_iter()
            .find_map(|key| {
                self.compile(
                    schema.get(key)?,
                    &at.clone().key(key),
                    in_list || key == "items",
                )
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

    /// As [`Self::check`], but only the rules that can see `field`: those above, at and below it.
    pub(crate) fn check_field(&self, value: &Value, field: &[Segment]) -> Verdict {
        let mut verdict = Verdict::default();
        if let Some(root) = &self.root {
            stacker::maybe_grow(STACK, STACK, || {
                root.check(value, field, &mut Vec::new(), &mut verdict);
            });
        }
        verdict
    }

    pub(crate) fn has_transitions(&self) -> bool {
        !self.transitions.is_empty()
    }

    /// Evaluates the rules that use `oldSelf`. `new` must have passed the schema.
    pub(crate) fn check_update(&self, old: &Value, new: &Value) -> Verdict {
        let mut verdict = Verdict::default();
        for transition in &self.transitions {
            stacker::maybe_grow(STACK, STACK, || transition.check(old, new, &mut verdict));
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
        verdict: &mut Verdict,
    ) {
        if let Some((schema, unread, rules)) = self.rules.as_ref().filter(|_| !value.is_null()) {
            let scope = functions::scope(values::convert(schema, value, unread));
            for rule in rules {
                verdict.add(rule.evaluate(&scope, value, None), || walk::path(steps));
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
                node.check(child, only, steps, verdict);
                steps.pop();
            }
        }
    }
}

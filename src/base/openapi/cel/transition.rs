//! The rules that compare a value with the one that it replaces, which they call `oldSelf`.

use std::collections::BTreeSet;

use serde_json::Value;

use super::cost::Meter;
use super::rule::Rule;
use super::{Verdict, values};
use crate::base::finding::{FieldPath, Segment};

/// A rule that uses `oldSelf`. It cannot be below a list, because Cluster API cannot pair old and
/// new items.
#[derive(Debug)]
pub struct Transition {
    /// The keys that lead to the rule's value, with `None` for every key of a map.
    keys: Vec<Option<String>>,
    schema: Value,
    rule: Rule,
}

impl Transition {
    /// `at` is the path of `schema` in the whole schema.
    pub fn new(rule: Rule, schema: &Value, at: &FieldPath) -> Self {
        let (mut keys, mut rest) = (Vec::new(), at.segments());
        while !rest.is_empty() {
            let (key, length) = match rest {
                [Segment::Key(keyword), Segment::Key(name), ..] if keyword == "properties" => {
                    (Some(name.clone()), 2)
                }
                _ => (None, 1),
            };
            keys.push(key);
            rest = &rest[length..];
        }
        let schema = schema.clone();
        Self { keys, schema, rule }
    }

    /// Evaluates the rule wherever both sides have a value.
    pub fn check(&self, old: &Value, new: &Value, meter: &mut Meter, verdict: &mut Verdict) {
        let mut pairs = vec![(FieldPath::default(), old, new)];
        for wanted in &self.keys {
            let mut below = Vec::new();
            for (field, old, new) in pairs {
                let children = new.as_object().into_iter().flatten();
                let children =
                    children.filter(|(key, _)| wanted.as_ref().is_none_or(|w| w == *key));
                below.extend(children.map(|(key, new)| (field.clone().key(key), &old[key], new)));
            }
            pairs = below;
        }
        for (field, old, new) in pairs {
            if !old.is_null() && !new.is_null() && !meter.has_stopped() {
                let convert = |value| values::convert(&self.schema, value, &BTreeSet::new());
                let [new_self, old_self] = [new, old].map(convert);
                let outcome = (self.rule).evaluate((new, &new_self), Some((old, &old_self)), meter);
                verdict.add(outcome, || field);
            }
        }
    }
}

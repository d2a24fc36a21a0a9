//! Finds the field of a variable that a written field comes from.
//!
//! Generators do not declare this, so it cannot be declared wrongly. Instead, each field of the
//! variable is altered in turn, the step is run again, and the outputs are compared. This also
//! works for a value that the template already had.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use super::history::{Change, is_leaf};
use crate::base::diff::Differ;
use crate::base::diff::align::{Item, pair};
use crate::base::finding::{FieldPath, Segment};
use crate::engine::runner::Engine;
use crate::engine::variables::Config;

/// A variable with more fields than this is matched only by value, because probing costs one run
/// for each field.
const MOST_FIELDS: usize = 256;

/// The effects of one variable on the output of one step.
pub(super) struct Probe<'a> {
    pub(super) config: &'a Config,
    /// The variable's path in `config`.
    pub(super) variable: FieldPath,
    /// For each field of the output, the variable's fields that alter it.
    altered: Effects,
    /// For each field of the output, the variable's fields and objects that it needs in order to
    /// exist.
    needed: Effects,
    /// The fields for which no nearby value is valid, such as enums.
    fixed: Vec<FieldPath>,
}

type Effects = BTreeMap<FieldPath, BTreeSet<FieldPath>>;

impl<'a> Probe<'a> {
    /// `run` repeats the step that gave `output`, with another value in place of `config`.
    pub(super) fn new(
        engine: &Engine,
        config: &'a Config,
        variable: FieldPath,
        output: &Value,
        mut run: impl FnMut(Config) -> Option<Value>,
    ) -> Self {
        let (mut altered, mut needed) = (Effects::new(), Effects::new());
        let mut try_with = |field: &FieldPath, value: Option<Value>| {
            let mut whole = config.value.clone();
            put(&mut whole, field.segments(), value);
            let other = engine.parse(config.root, config.set_by.clone(), whole);
            let result = other.faults.is_empty().then(|| run(other))??;
            let is_value = field.find(&config.value).is_some_and(is_leaf);
            for (path, is_there) in differences(output, Some(&result)) {
                let effects = if is_there && is_value {
                    &mut altered
                } else {
                    &mut needed
                };
                effects.entry(path).or_default().insert(field.clone());
            }
            Some(())
        };

        let mut fields = Vec::new();
        if let Some(value) = variable.find(&config.value) {
            let leaves = differences(value, None).into_iter();
            fields.extend(leaves.map(|(path, _)| variable.clone().join(path)));
        }
        let mut holders = BTreeSet::from([variable.clone()]);
        if fields.len() <= MOST_FIELDS {
            for steps in fields.iter().map(FieldPath::segments) {
                let depths = variable.segments().len()..steps.len();
                holders.extend(depths.map(|depth| steps.iter().take(depth).cloned().collect()));
            }
            fields.retain(|field| {
                let others = field.find(&config.value).map(neighbours).into_iter();
                let taken = others.flatten().filter_map(|v| try_with(field, Some(v)));
                let is_fixed = taken.count() == 0;
                if is_fixed {
                    try_with(field, None);
                }
                is_fixed
            });
        }
        for holder in &holders {
            try_with(holder, None);
        }
        Self {
            config,
            variable,
            altered,
            needed,
            fixed: fields,
        }
    }

    pub(super) fn has_effect(&self) -> bool {
        !(self.altered.is_empty() && self.needed.is_empty())
    }

    /// Returns the most precise known path in the config that `change` comes from.
    pub(super) fn source(&self, change: Change) -> Option<FieldPath> {
        let value = change.value?;
        let holds_it = |field: &&FieldPath| field.find(&self.config.value) == Some(value);
        if let Some(fields) = self.altered.get(change.path) {
            let copied = common_parent(fields.iter().filter(holds_it));
            return copied.or_else(|| common_parent(fields.iter()));
        }
        let copied = self.fixed.iter().filter(holds_it).filter_map(|field| {
            let theirs = change.path.segments().iter().rev();
            let ends = theirs.zip(field.segments().iter().rev());
            let shared = ends.take_while(|(a, b)| a == b).count();
            let is_beside = shared > 0 && self.has_sibling(change.path, field);
            let is_likely = is_beside || (change.differs && (shared > 0 || value.is_string()));
            is_likely.then_some((is_beside, shared, field))
        });
        let needed = || {
            let fields = self.needed.get(change.path).filter(|_| change.differs)?;
            let is_innermost = |field: &&FieldPath| {
                let mut others = fields.iter().filter(|other| other != field);
                !others.any(|other| other.segments().starts_with(field.segments()))
            };
            common_parent(fields.iter().filter(is_innermost))
        };
        copied.max().map(|(.., f)| f.clone()).or_else(needed)
    }

    /// Whether a sibling of `written` comes from a sibling of `field`.
    fn has_sibling(&self, written: &FieldPath, field: &FieldPath) -> bool {
        let are_siblings = |a: &FieldPath, b: &FieldPath| {
            let [a, b] = [a, b].map(|path| path.segments().split_last().map(|(_, rest)| rest));
            a == b
        };
        let beside = self
            .altered
            .iter()
            .filter(|(o, _)| are_siblings(o, written));
        let mut sources = beside.flat_map(|(_, sources)| sources);
        sources.any(|source| are_siblings(source, field))
    }
}

/// Returns the fields of `value` that are missing or different in `other`, each with whether
/// `other` has it.
pub(crate) fn differences(value: &Value, other: Option<&Value>) -> Vec<(FieldPath, bool)> {
    const TO_LEAVES: Differ = Differ {
        descends: |_, [_, value]| value.is_some_and(|value| !is_leaf(value)),
        align: |other, own| {
            let pairs = pair(other, own, |_, _| true).into_iter().enumerate();
            Some(pairs.map(|(at, from)| Item::at(from, Some(at))).collect())
        },
    };
    let found = TO_LEAVES.compare([other, Some(value)]).into_iter();
    let own = found.filter(|found| found.values[1].is_some());
    own.map(|found| (found.path(1), found.values[0].is_some()))
        .collect()
}

/// Returns values that are close to `value`, and so are likely to be valid too.
fn neighbours(value: &Value) -> Vec<Value> {
    match value {
        Value::Bool(flag) => vec![(!flag).into()],
        Value::Number(number) => {
            let steps = [i64::checked_add, i64::checked_sub].into_iter();
            let others = steps.filter_map(|step| step(number.as_i64()?, 1));
            others.map(Value::from).collect()
        }
        // Several, since a URL gives one field its host, another its port and a third its path.
        Value::String(text) => {
            let is_letter = |c: char| c.is_ascii_lowercase();
            let label = text.split('.').next().unwrap_or_default();
            let spots = [
                text.rfind(|c: char| c.is_ascii_digit()),
                text.rfind(is_letter),
                label.rfind(is_letter),
            ];
            let spots: BTreeSet<_> = spots.into_iter().flatten().collect();
            let others = spots.into_iter().filter_map(|at| {
                let new = match text.as_bytes().get(at)? {
                    b'1' => '2',
                    b'0'..=b'9' => '1',
                    b'a' => 'b',
                    _ => 'a',
                };
                Some(format!("{}{new}{}", text.get(..at)?, text.get(at + 1..)?).into())
            });
            others.collect()
        }
        _ => Vec::new(),
    }
}

/// Replaces the field at `path`, or with `None` removes it.
pub(super) fn put(node: &mut Value, path: &[Segment], value: Option<Value>) -> Option<()> {
    match (path, node, value) {
        ([], node, value) => *node = value?,
        ([Segment::Key(key)], Value::Object(members), None) => drop(members.remove(key)),
        ([Segment::Index(at)], Value::Array(list), None) if *at < list.len() => {
            list.remove(*at);
        }
        ([Segment::Key(key), rest @ ..], node, value) => put(node.get_mut(key)?, rest, value)?,
        ([Segment::Index(at), rest @ ..], node, value) => put(node.get_mut(at)?, rest, value)?,
    }
    Some(())
}

fn common_parent<'p>(paths: impl Iterator<Item = &'p FieldPath>) -> Option<FieldPath> {
    paths.cloned().reduce(|shared, path| {
        let steps = shared.segments().iter().zip(path.segments());
        let same = steps.take_while(|(a, b)| a == b);
        same.map(|(step, _)| step.clone()).collect()
    })
}

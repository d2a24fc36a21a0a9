//! The differences between two JSON values.
//!
//! `json_patch::diff` compares lists by position, so inserting a file at the start looks like a
//! change to every other file. Here a [`Differ`] first says which item of a list became which.

pub(crate) mod align;

use serde_json::{Map, Value};

use super::finding::FieldPath;
use super::json::items;
use align::{Alignment, Item};

/// The old and the new value. One is absent if a field or an item is added or removed.
pub(crate) type Values<'a> = [Option<&'a Value>; 2];

/// How finely to compare.
pub(crate) struct Differ {
    /// Whether to compare the contents of the unequal values at this path, instead of reporting
    /// them whole.
    pub(crate) descends: fn(&[Step], Values) -> bool,
    /// Matches the items of two lists. If it returns `None`, the lists are reported whole.
    pub(crate) align: for<'a> fn(&'a [Value], &'a [Value]) -> Option<Alignment<'a>>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Step<'a> {
    Key(&'a str),
    /// A list item, with the index that it has after the earlier differences are applied to the old
    /// list.
    Item(Item<'a>, usize),
}

pub(crate) struct Difference<'a> {
    pub(crate) steps: Vec<Step<'a>>,
    pub(crate) values: Values<'a>,
    /// If only the order differs: the names of the items that both lists have, in each list's
    /// order.
    pub(crate) orders: Option<[Vec<&'a str>; 2]>,
}

impl Differ {
    /// In an object, the keys that are removed come first. Patches have this order, so it is
    /// frozen.
    pub(crate) fn compare<'a>(&self, values: Values<'a>) -> Vec<Difference<'a>> {
        let mut walk = Walk {
            differ: self,
            steps: Vec::new(),
            found: Vec::new(),
        };
        walk.values(values);
        walk.found
    }
}

/// Whether both values are objects, or both are lists.
pub(crate) fn are_alike(values: Values) -> bool {
    matches!(
        values,
        [Some(Value::Object(_)), Some(Value::Object(_))]
            | [Some(Value::Array(_)), Some(Value::Array(_))]
    )
}

impl Difference<'_> {
    /// The path in the old (0) or the new (1) value. For an item that is absent on that side, it is
    /// the list's path.
    pub(crate) fn path(&self, side: usize) -> FieldPath {
        self.steps
            .iter()
            .fold(FieldPath::default(), |path, step| match step {
                Step::Key(key) => path.key(*key),
                Step::Item(item, _) => item.positions[side]
                    .into_iter()
                    .fold(path, FieldPath::index),
            })
    }

    /// The keys of the path, and `[]` for each item.
    pub(crate) fn keys(&self) -> Vec<&str> {
        let keys = self.steps.iter().map(|step| match step {
            Step::Key(key) => *key,
            Step::Item(..) => "[]",
        });
        keys.collect()
    }
}

struct Walk<'a, 'd> {
    differ: &'d Differ,
    steps: Vec<Step<'a>>,
    found: Vec<Difference<'a>>,
}

impl<'a> Walk<'a, '_> {
    fn values(&mut self, values @ [old, new]: Values<'a>) {
        if old == new {
            return;
        }
        match new
            .or(old)
            .filter(|_| (self.differ.descends)(&self.steps, values))
        {
            Some(Value::Object(_)) => self.objects(values.map(|value| value?.as_object())),
            Some(Value::Array(_)) => self.lists(values),
            _ => self.report(values, None),
        }
    }

    fn objects(&mut self, [old, new]: [Option<&'a Map<String, Value>>; 2]) {
        for (key, value) in old.into_iter().flatten() {
            if new.is_none_or(|new| !new.contains_key(key)) {
                self.descend(Step::Key(key), [Some(value), None]);
            }
        }
        for (key, value) in new.into_iter().flatten() {
            self.descend(
                Step::Key(key),
                [old.and_then(|old| old.get(key)), Some(value)],
            );
        }
    }

    fn lists(&mut self, values: Values<'a>) {
        let lists = values.map(|list| list.map_or(&[][..], items));
        let Some(mut aligned) = (self.differ.align)(lists[0], lists[1]) else {
            return self.report(values, None);
        };
        let mut index = 0;
        for item in &aligned {
            let values = [0, 1].map(|side| lists[side].get(item.positions[side]?));
            self.descend(Step::Item(*item, index), values);
            index += usize::from(values[1].is_some());
        }
        aligned.retain(|item| item.name.is_some() && !item.positions.contains(&None));
        let orders = [0, 1].map(|side| -> Vec<_> {
            aligned.sort_by_key(|item| item.positions[side]);
            aligned.iter().filter_map(|item| item.name).collect()
        });
        if orders[0] != orders[1] {
            self.report(values, Some(orders));
        }
    }

    fn descend(&mut self, step: Step<'a>, values: Values<'a>) {
        self.steps.push(step);
        self.values(values);
        self.steps.pop();
    }

    fn report(&mut self, values: Values<'a>, orders: Option<[Vec<&'a str>; 2]>) {
        let steps = self.steps.clone();
        self.found.push(Difference {
            steps,
            values,
            orders,
        });
    }
}

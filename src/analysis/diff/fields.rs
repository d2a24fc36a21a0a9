//! The fields in which two objects differ.
//!
//! A JSON Patch would not do: it compares lists by position, so that one file put first reads as a
//! change to every other.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;

use serde_json::Value;

use crate::base::finding::FieldPath;

/// The fields that name an item of a list, by preference.
const KEYS: [&str; 5] = ["path", "name", "conditionType", "key", "type"];

#[derive(Clone, Copy)]
enum Step<'a> {
    Key(&'a str),
    /// An item's name, if it has one, and its position on each side that has it.
    Item(Option<&'a str>, [Option<usize>; 2]),
}

pub(super) struct Difference<'a> {
    steps: Vec<Step<'a>>,
    pub(super) values: [Option<&'a Value>; 2],
    /// The items of a list that both sides have, in each one's order, if that is what differs.
    pub(super) orders: Option<[Vec<&'a str>; 2]>,
}

impl Difference<'_> {
    /// The path in the old (0) or the new (1) object. For an item that is not there, the list's.
    pub(super) fn path(&self, side: usize) -> FieldPath {
        self.steps
            .iter()
            .fold(FieldPath::default(), |path, step| match step {
                Step::Key(key) => path.key(*key),
                Step::Item(_, positions) => {
                    positions[side].into_iter().fold(path, FieldPath::index)
                }
            })
    }

    /// The keys of the path, and `[]` for each item.
    pub(super) fn keys(&self) -> Vec<&str> {
        let keys = self.steps.iter().map(|step| match step {
            Step::Key(key) => *key,
            Step::Item(..) => "[]",
        });
        keys.collect()
    }

    /// The path for a reader, as in `spec.files[/etc/hosts].content`.
    pub(super) fn label(&self) -> String {
        let mut label = String::new();
        for step in &self.steps {
            let _ = match step {
                Step::Key(key) => {
                    let key = FieldPath::default().key(*key).to_string();
                    let is_bare = label.is_empty() || key.starts_with('[');
                    write!(label, "{}{key}", if is_bare { "" } else { "." })
                }
                Step::Item(Some(name), _) => write!(label, "[{name}]"),
                Step::Item(None, [old, new]) => write!(label, "[{}]", new.or(*old).unwrap_or(0)),
            };
        }
        label
    }
}

pub(super) fn between<'a>(old: &'a Value, new: &'a Value) -> Vec<Difference<'a>> {
    let mut walk = Walk::default();
    walk.values([Some(old), Some(new)]);
    walk.found
}

#[derive(Default)]
struct Walk<'a> {
    steps: Vec<Step<'a>>,
    found: Vec<Difference<'a>>,
}

impl<'a> Walk<'a> {
    fn values(&mut self, values: [Option<&'a Value>; 2]) {
        let is_item = matches!(self.steps.last(), Some(Step::Item(..)));
        match values {
            [old, new] if old == new => {}
            [Some(Value::Object(_)), Some(Value::Object(_))] => self.objects(values),
            [Some(Value::Array(old)), Some(Value::Array(new))] => self.lists(values, [old, new]),
            // Whether a field rolls, and who owns it, is decided at its leaves.
            [None, Some(Value::Object(fields))] | [Some(Value::Object(fields)), None]
                if !is_item && !fields.is_empty() =>
            {
                self.objects(values);
            }
            _ => self.report(values, None),
        }
    }

    fn objects(&mut self, values: [Option<&'a Value>; 2]) {
        let objects = values.into_iter().filter_map(|value| value?.as_object());
        let keys: BTreeSet<_> = objects.flat_map(serde_json::Map::keys).collect();
        for key in keys {
            self.descend(Step::Key(key), values.map(|value| value?.get(key)));
        }
    }

    fn lists(&mut self, values: [Option<&'a Value>; 2], lists: [&'a Vec<Value>; 2]) {
        let [old, new] = lists;
        let named = |key| Some([positions(old, key)?, positions(new, key)?]);
        if let Some(named) = KEYS.into_iter().find_map(named) {
            self.named_lists(values, &named);
        } else if old.len() == new.len() && old.iter().chain(new).all(Value::is_object) {
            for (index, (old, new)) in old.iter().zip(new).enumerate() {
                self.descend(Step::Item(None, [Some(index); 2]), [Some(old), Some(new)]);
            }
        } else {
            self.report(values, None);
        }
    }

    fn named_lists(&mut self, lists: [Option<&'a Value>; 2], named: &[Positions<'a>; 2]) {
        let all: BTreeSet<_> = named.iter().flat_map(BTreeMap::keys).copied().collect();
        for name in all {
            let at = [0, 1].map(|side| named[side].get(name).copied());
            let values = [0, 1].map(|side| lists[side]?.get(at[side]?));
            self.descend(Step::Item(Some(name), at), values);
        }
        let orders = [0, 1].map(|side| {
            let shared = named[side].keys().copied();
            let shared = shared.filter(|name| named[1 - side].contains_key(name));
            let mut shared: Vec<_> = shared.collect();
            shared.sort_by_key(|name| named[side].get(name));
            shared
        });
        if orders[0] != orders[1] {
            self.report(lists, Some(orders));
        }
    }

    fn descend(&mut self, step: Step<'a>, values: [Option<&'a Value>; 2]) {
        self.steps.push(step);
        self.values(values);
        self.steps.pop();
    }

    fn report(&mut self, values: [Option<&'a Value>; 2], orders: Option<[Vec<&'a str>; 2]>) {
        self.found.push(Difference {
            steps: self.steps.clone(),
            values,
            orders,
        });
    }
}

type Positions<'a> = BTreeMap<&'a str, usize>;

/// The position of each item by its `key`, if every item has one of its own.
fn positions<'a>(list: &'a [Value], key: &str) -> Option<Positions<'a>> {
    // Nutanix identifiers are `{type: name, name: …}`, where the name is the very thing that changes.
    let name = |item: &'a Value| item[key].as_str().filter(|_| item["type"] != "name");
    let named = (list.iter().enumerate()).map(|(index, item)| Some((name(item)?, index)));
    let named: Positions = named.collect::<Option<_>>()?;
    (named.len() == list.len()).then_some(named)
}

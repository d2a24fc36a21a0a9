//! The edits to each field of one object, worked out by comparing it before and after each step.
//!
//! The edits are stored in a tree with the object's shape, so that they move with their list entry.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use super::Cause;
use crate::base::diff::align::{IDENTITIES, are_nameless, pair};
use crate::base::finding::FieldPath;

/// A scalar or an empty collection that the object has, or had.
#[derive(Debug)]
pub(crate) struct Field {
    /// A removed list entry has the position of the entry that now follows it.
    pub(crate) path: FieldPath,
    /// One for each position in `path`.
    pub(crate) entries: Vec<Entry>,
    /// Oldest first, and never empty.
    pub(crate) history: Vec<Edit>,
}

/// An entry of a list, which may have been removed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Entry {
    /// An index that also counts removed entries, and so distinguishes an entry from the one that
    /// replaced it.
    serial: usize,
    /// Its `name`, its `path` or the like.
    pub(crate) name: Option<String>,
}

#[derive(Clone, Debug)]
pub(crate) struct Edit {
    pub(crate) cause: Cause,
    /// `None` if the field was removed.
    pub(crate) value: Option<Value>,
}

/// What one step did to one field.
#[derive(Clone, Copy)]
pub(super) struct Change<'a> {
    pub(super) path: &'a FieldPath,
    pub(super) value: Option<&'a Value>,
    /// Whether the step changed the value. If not, the step is an author only if it is known to
    /// have written the same value again.
    pub(super) differs: bool,
}

type Credit<'a> = dyn Fn(Change) -> Option<Cause> + 'a;

#[derive(Default)]
pub(super) struct History {
    object: Option<Value>,
    root: Node,
}

#[derive(Default)]
struct Node {
    edits: Vec<Edit>,
    members: BTreeMap<String, Node>,
    /// In order, each with whether it is still in the list.
    entries: Vec<(bool, Node)>,
}

impl History {
    /// Takes the object as a step left it, and asks `credit` for the cause of each of its fields.
    pub(super) fn advance(&mut self, object: &Value, credit: impl Fn(Change) -> Option<Cause>) {
        let new = Some(object).filter(|object| !object.is_null());
        let root = FieldPath::default();
        self.root.update(self.object.as_ref(), new, &root, &credit);
        self.object = new.cloned();
    }

    /// In the order in which the object is printed.
    pub(super) fn into_fields(self) -> Vec<Field> {
        let mut fields = Vec::new();
        self.root.flatten(&FieldPath::default(), &[], &mut fields);
        fields
    }
}

impl Node {
    fn update(
        &mut self,
        old: Option<&Value>,
        new: Option<&Value>,
        path: &FieldPath,
        credit: &Credit,
    ) {
        let (was, is) = (old.filter(|v| is_leaf(v)), new.filter(|v| is_leaf(v)));
        let is_filled = was.is_some_and(|v| v.is_object() || v.is_array()) && new.is_some();
        if is.is_none() && is_filled {
            self.edits.clear();
        } else if was.or(is).is_some() {
            let change = Change {
                path,
                value: is,
                differs: was != is,
            };
            let value = is.cloned();
            self.edits
                .extend(credit(change).map(|cause| Edit { cause, value }));
        }

        let maps = [old, new].map(|value| value.and_then(Value::as_object));
        let keys: BTreeSet<_> = maps.into_iter().flatten().flat_map(|m| m.keys()).collect();
        for key in keys {
            let [old, new] = maps.map(|map| map?.get(key));
            let member = self.members.entry(key.clone()).or_default();
            member.update(old, new, &path.clone().key(key), credit);
        }
        self.update_entries(entries(old), entries(new), path, credit);
    }

    fn update_entries(&mut self, old: &[Value], new: &[Value], path: &FieldPath, credit: &Credit) {
        if old.is_empty() && new.is_empty() {
            return;
        }
        // Each entry that is gone keeps the position of the first one after it that was not.
        let (mut living, mut gone) = (BTreeMap::new(), Vec::new());
        for (is_living, node) in std::mem::take(&mut self.entries) {
            if is_living {
                living.insert(living.len(), node);
            } else {
                gone.push((living.len(), node));
            }
        }
        let mut kept = Vec::new();
        for (index, from) in pair(old, new, are_nameless).into_iter().enumerate() {
            let mut node = from.and_then(|at| living.remove(&at)).unwrap_or_default();
            let before = from.and_then(|at| old.get(at));
            node.update(before, new.get(index), &path.clone().index(index), credit);
            kept.push((index, true, node));
        }
        for (index, mut node) in living {
            node.update(old.get(index), None, &path.clone().index(index), credit);
            gone.push((index, node));
        }
        kept.extend(gone.into_iter().map(|(index, node)| (index, false, node)));
        kept.sort_by_key(|(index, is_living, _)| (*index, *is_living));
        let kept = kept.into_iter();
        self.entries = kept.map(|(_, is_living, node)| (is_living, node)).collect();
    }

    fn flatten(self, path: &FieldPath, within: &[Entry], fields: &mut Vec<Field>) {
        if !self.edits.is_empty() {
            fields.push(Field {
                path: path.clone(),
                entries: within.to_vec(),
                history: self.edits,
            });
        }
        let mut index = 0;
        for (serial, (is_living, entry)) in self.entries.into_iter().enumerate() {
            let name = IDENTITIES.into_iter().find_map(|key| {
                let mut edits = entry.members.get(key)?.edits.iter().rev();
                edits.find_map(|edit| Some(edit.value.as_ref()?.as_str()?.to_owned()))
            });
            let within = [within, &[Entry { serial, name }]].concat();
            entry.flatten(&path.clone().index(index), &within, fields);
            index += usize::from(is_living);
        }
        for (key, member) in self.members {
            member.flatten(&path.clone().key(key), within, fields);
        }
    }
}

pub(super) fn is_leaf(value: &Value) -> bool {
    match value {
        Value::Object(members) => members.is_empty(),
        Value::Array(entries) => entries.is_empty(),
        _ => true,
    }
}

pub(super) fn entries(list: Option<&Value>) -> &[Value] {
    list.and_then(Value::as_array).map_or(&[], Vec::as_slice)
}

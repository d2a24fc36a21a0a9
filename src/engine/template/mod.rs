//! Editing a template of a ClusterClass.
//!
//! A template stays JSON, so fields that topopatch does not know survive. Paths are keys separated
//! by dots, below `spec.template.spec`, the only part that every Cluster API version lets a patch
//! change.

mod args;
mod kubelet;
mod limits;
mod node;
mod target;
pub(crate) mod verbatim;

use serde::Serialize;
use serde_json::{Map, Value};

use crate::base::finding::{Code, FieldPath, Finding, ObjectId, Place};
use crate::base::json;
pub(crate) use kubelet::{INIT_FLAGS, JOIN_FLAGS};
pub(crate) use limits::LIMIT_EXCEEDED;
pub(crate) use node::Bootstrap;
pub use node::{File, Node};
pub use target::Target;
pub(crate) use target::{Role, TemplateType};

pub(crate) const INVALID_TEMPLATE: Code = Code::error(
    "invalid-template",
    "A template of the class cannot be patched: a field has the wrong shape, or something that a \
     variable needs is missing from it.",
);

/// The place of `field` below a template's `spec.template.spec`.
pub(crate) fn place(id: &ObjectId, field: impl Into<FieldPath>) -> Place {
    Place::Object {
        id: id.clone(),
        field: FieldPath::from("spec.template.spec").join(field),
    }
}

/// A template that generators are editing. Paths are keys separated by dots, below
/// `spec.template.spec`.
pub struct Template<'a> {
    id: &'a ObjectId,
    r#type: &'a TemplateType,
    /// The object's top-level `spec`, or null if it has none.
    spec: Value,
}

impl<'a> Template<'a> {
    pub(crate) fn new(id: &'a ObjectId, r#type: &'a TemplateType, spec: Value) -> Self {
        Self { id, r#type, spec }
    }

    pub(crate) fn spec(&self) -> &Value {
        &self.spec
    }

    pub(crate) fn into_spec(self) -> Value {
        self.spec
    }

    /// A finding about the class's own content at `field`.
    pub(crate) fn fault(&self, field: impl Into<FieldPath>, message: impl Into<String>) -> Finding {
        INVALID_TEMPLATE.of_field(place(self.id, field), message)
    }

    /// The value at `path`. Null counts as absent.
    #[must_use]
    pub fn get(&self, path: &str) -> Option<&Value> {
        let found = json::get(self.spec.get("template")?.get("spec")?, path);
        found.filter(|value| !value.is_null())
    }

    /// The entries of the list at `path`, which may be absent.
    pub(crate) fn list(&self, path: &str) -> Result<&[Value], Finding> {
        match self.get(path) {
            None => Ok(&[]),
            Some(Value::Array(entries)) => Ok(entries),
            Some(_) => Err(self.fault(path, "must be a list")),
        }
    }

    /// Writes `value`, creating its parents. `None` leaves the template as it is.
    ///
    /// # Errors
    ///
    /// If a parent is not an object.
    pub fn set(&mut self, path: &str, value: impl Serialize) -> Result<(), Finding> {
        let value = self.to_value(path, value)?;
        if !value.is_null() {
            *self.slot(path)? = value;
        }
        Ok(())
    }

    /// Writes one entry of the map at `path`. The key may hold dots.
    pub(crate) fn set_key(&mut self, path: &str, key: &str, value: &str) -> Result<(), Finding> {
        match self.slot(path)? {
            map @ (Value::Null | Value::Object(_)) => map[key] = value.into(),
            _ => return Err(self.fault(path, "must be an object")),
        }
        Ok(())
    }

    /// Replaces a list. With no entries the key is removed, since v1beta2 refuses empty lists.
    pub(crate) fn set_list(
        &mut self,
        path: &str,
        entries: &[impl Serialize],
    ) -> Result<(), Finding> {
        if entries.is_empty() {
            self.remove(path);
            return Ok(());
        }
        self.set(path, entries)
    }

    /// Removes the value at `path`, and each parent that is left empty by that.
    pub(crate) fn remove(&mut self, path: &str) {
        if let Some(root) = self.spec.pointer_mut("/template/spec") {
            remove_and_prune(root, path);
        }
    }

    /// Replaces the first list entry that matches `entry` in all `keys`, or else appends `entry`.
    /// With no keys, whole entries are compared.
    ///
    /// # Errors
    ///
    /// If there is something other than a list at `path`.
    pub fn upsert(
        &mut self,
        path: &str,
        keys: &[&str],
        entry: impl Serialize,
    ) -> Result<(), Finding> {
        let entry = self.to_value(path, entry)?;
        self.put(path, keys, entry).map(drop)
    }

    /// As [`Self::upsert`]. Returns the number of entries.
    fn put(&mut self, path: &str, keys: &[&str], entry: Value) -> Result<usize, Finding> {
        let list = self.slot(path)?;
        if list.is_null() {
            *list = Value::Array(Vec::new());
        }
        let Value::Array(entries) = list else {
            return Err(self.fault(path, "must be a list"));
        };
        let wanted: Vec<_> = keys.iter().map(|key| (key, &entry[key])).collect();
        let position = entries.iter().position(|other| match keys {
            [] => *other == entry,
            _ => wanted.iter().all(|(key, value)| other[key] == **value),
        });
        match position {
            Some(index) => entries[index] = entry,
            None => entries.push(entry),
        }
        Ok(entries.len())
    }

    /// Removes the entries of a list that `unwanted` picks, and the list if that empties it.
    pub(crate) fn remove_entries(
        &mut self,
        path: &str,
        unwanted: impl Fn(&Value) -> bool,
    ) -> Result<(), Finding> {
        if self.list(path)?.iter().any(&unwanted)
            && let Value::Array(entries) = self.slot(path)?
        {
            entries.retain(|entry| !unwanted(entry));
            if entries.is_empty() {
                self.remove(path);
            }
        }
        Ok(())
    }

    /// The value at `path`, created as null if need be. The caller must fill it.
    fn slot(&mut self, path: &str) -> Result<&mut Value, Finding> {
        let mut node = &mut self.spec;
        for (depth, key) in keys(path).enumerate() {
            if node.is_null() {
                *node = Value::Object(Map::new());
            }
            let Value::Object(fields) = node else {
                let field = keys(path).take(depth).fold("spec".into(), FieldPath::key);
                let id = self.id.clone();
                return Err(
                    INVALID_TEMPLATE.of_field(Place::Object { id, field }, "must be an object")
                );
            };
            node = fields.entry(key).or_insert(Value::Null);
        }
        Ok(node)
    }

    fn to_value(&self, path: &str, value: impl Serialize) -> Result<Value, Finding> {
        serde_json::to_value(value).map_err(|error| self.fault(path, error.to_string()))
    }
}

fn keys(path: &str) -> impl Iterator<Item = &str> {
    ["template", "spec"].into_iter().chain(path.split('.'))
}

/// Returns whether there was anything to remove.
fn remove_and_prune(node: &mut Value, path: &str) -> bool {
    let Value::Object(fields) = node else {
        return false;
    };
    let Some((key, rest)) = path.split_once('.') else {
        return fields.remove(path).is_some();
    };
    let Some(child) = fields.get_mut(key) else {
        return false;
    };
    let removed = remove_and_prune(child, rest);
    if removed && child.as_object().is_some_and(Map::is_empty) {
        fields.remove(key);
    }
    removed
}

#[cfg(test)]
mod tests;

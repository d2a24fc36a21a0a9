//! JSON Patch and merge patch, as the Go library `evanphx/json-patch` applies them.
//!
//! The `json-patch` crate follows the RFCs, and so refuses patches that Cluster API accepts: a
//! negative index counts from the end, `01` is an index, a missing key passes a test for null, and
//! text before a pointer's first `/` is ignored. Its errors also do not say which step is missing.

use serde::{Deserialize, Deserializer};
use serde_json::{Map, Value};

use crate::base::json::unescape;

/// A real template is a few levels deep, and whatever reads one needs a stack frame for each.
const DEEPEST: usize = 255;

#[derive(Debug, Deserialize)]
pub struct Operation {
    pub op: String,
    pub path: String,
    #[serde(default, deserialize_with = "present")]
    pub value: Option<Value>,
    pub from: Option<String>,
}

/// Tells a null from an absent value.
fn present<'de, D: Deserializer<'de>>(from: D) -> Result<Option<Value>, D::Error> {
    Value::deserialize(from).map(Some)
}

impl Operation {
    /// Applies the operation and returns its path. An error completes "the patch ...".
    pub fn apply(self, document: &mut Value) -> Result<String, String> {
        let Self {
            op,
            path,
            value,
            from,
        } = self;
        let result = match (op.as_str(), value, from) {
            ("add", Some(value), _) => add(document, &path, value),
            ("replace", Some(value), _) => find(document, &path).map(|old| *old = value),
            ("remove", ..) => remove(document, &path).map(drop),
            ("move", _, Some(from)) => {
                remove(document, &from).and_then(|value| add(document, &path, value))
            }
            ("copy", _, Some(from)) => find(document, &from)
                .cloned()
                .and_then(|value| add(document, &path, value)),
            ("test", value, _) => test(document, &path, &value.unwrap_or_default()),
            _ => Err("the operation is unknown or incomplete".to_owned()),
        };
        match result {
            Ok(()) => Ok(path),
            Err(reason) => Err(format!("cannot {op} {path}: {reason}")),
        }
    }
}

/// The value at `path`, or the first part of the path that does not exist.
pub fn find<'a>(document: &'a mut Value, path: &str) -> Result<&'a mut Value, String> {
    if path.is_empty() {
        return Ok(document);
    }
    let (container, step) = parent(document, path)?;
    child(container, step).ok_or_else(|| missing(path))
}

fn parent<'a, 'p>(
    document: &'a mut Value,
    path: &'p str,
) -> Result<(&'a mut Value, &'p str), String> {
    let mut slashes = memchr::memchr_iter(b'/', path.as_bytes());
    let mut start = slashes.next().ok_or_else(|| missing(path))? + 1;
    let mut container = document;
    for (depth, end) in slashes.enumerate() {
        container = child(container, &path[start..end])
            .filter(|_| depth < DEEPEST)
            .ok_or_else(|| missing(&path[..end]))?;
        start = end + 1;
    }
    Ok((container, &path[start..]))
}

fn child<'a>(container: &'a mut Value, step: &str) -> Option<&'a mut Value> {
    match container {
        Value::Array(items) => position(step, items.len()).and_then(|index| items.get_mut(index)),
        other => other.get_mut(&*unescape(step)),
    }
}

fn missing(path: &str) -> String {
    format!("{path} does not exist")
}

/// The index that `step` names among `length` places.
fn position(step: &str, length: usize) -> Option<usize> {
    let index: isize = step.parse().ok()?;
    let index = usize::try_from(index)
        .ok()
        .or_else(|| length.checked_add_signed(index))?;
    (index < length).then_some(index)
}

fn add(document: &mut Value, path: &str, value: Value) -> Result<(), String> {
    if path.is_empty() {
        *document = value;
        return Ok(());
    }
    match parent(document, path)? {
        (Value::Object(fields), step) => drop(fields.insert(unescape(step).into(), value)),
        (Value::Array(items), "-") => items.push(value),
        (Value::Array(items), step) => {
            let index = position(step, items.len() + 1).ok_or("the list has no such position")?;
            items.insert(index, value);
        }
        _ => return Err("its parent is neither an object nor a list".to_owned()),
    }
    Ok(())
}

fn remove(document: &mut Value, path: &str) -> Result<Value, String> {
    let removed = match parent(document, path)? {
        (Value::Object(fields), step) => fields.remove(&*unescape(step)),
        (Value::Array(items), step) => position(step, items.len()).map(|index| items.remove(index)),
        _ => None,
    };
    removed.ok_or_else(|| missing(path))
}

fn test(document: &mut Value, path: &str, expected: &Value) -> Result<(), String> {
    let holds = match parent(document, path) {
        Ok((Value::Object(fields), step)) => {
            fields.get(&*unescape(step)).unwrap_or(&Value::Null) == expected
        }
        _ => find(document, path)? == expected,
    };
    holds
        .then_some(())
        .ok_or_else(|| "the value differs".to_owned())
}

/// Applies a merge patch, and returns the paths that it wrote.
pub fn merge(document: &mut Value, changes: Map<String, Value>) -> Vec<String> {
    let mut written = Vec::new();
    merge_at(document, changes, "", &mut written);
    written
}

fn merge_at(
    document: &mut Value,
    changes: Map<String, Value>,
    at: &str,
    written: &mut Vec<String>,
) {
    let Value::Object(fields) = document else {
        return;
    };
    for (key, change) in changes {
        let path = format!("{at}/{}", jsonptr::Token::new(key.as_str()).encoded());
        match (fields.get_mut(&key), change) {
            (Some(old @ Value::Object(_)), Value::Object(changes)) => {
                merge_at(old, changes, &path, written);
                continue;
            }
            (_, Value::Null) => drop(fields.remove(&key)),
            (_, mut new) => {
                drop_null_members(&mut new);
                fields.insert(key, new);
            }
        }
        written.push(path);
    }
}

/// Unlike the RFC, the library does this inside lists too.
fn drop_null_members(value: &mut Value) {
    match value {
        Value::Object(fields) => fields.retain(|_, field| {
            drop_null_members(field);
            !field.is_null()
        }),
        Value::Array(items) => items.iter_mut().for_each(drop_null_members),
        _ => {}
    }
}

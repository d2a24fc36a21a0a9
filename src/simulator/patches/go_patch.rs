//! JSON Patch and merge patch, as the Go library `evanphx/json-patch` applies them.
//!
//! That library accepts more than the RFCs do: a negative index counts from the end, `01` is an
//! index, a missing key passes a test for null, and text before a pointer's first `/` is ignored.
//! So such a path is first made a standard pointer, for `json-patch` and `jsonptr`.

use std::borrow::Cow;

use json_patch::{PatchOperation, RemoveOperation};
use jsonptr::{Pointer, PointerBuf, Token};
use serde_json::{Map, Value};

use crate::base::json::unescape;
pub use crate::capi::patch::Operation;

/// The nesting limit. A real template is a few levels deep, and code that reads one needs a stack
/// frame for each level.
const DEEPEST: usize = 255;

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
            ("replace", Some(value), _) => replace(document, &path, value),
            ("remove", ..) => remove(document, &path),
            ("move" | "copy", _, Some(from)) => find(document, &from).cloned().and_then(|value| {
                if op == "move" {
                    remove(document, &from)?;
                }
                add(document, &path, value)
            }),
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
pub fn find<'a>(document: &'a Value, path: &str) -> Result<&'a Value, String> {
    let pointer = pointer(document, path)?;
    pointer.resolve(document).map_err(|_| missing(path))
}

/// Finds the value at `path` without building a pointer first, because nearly every operation calls
/// this.
fn find_mut<'a>(document: &'a mut Value, path: &str) -> Result<&'a mut Value, String> {
    let mut steps = path.split('/');
    let mut end = steps.next().map_or(0, str::len);
    if end == path.len() && !path.is_empty() {
        return Err(missing(path));
    }
    steps.enumerate().try_fold(document, |node, (depth, step)| {
        end += 1 + step.len();
        let child = match node {
            Value::Array(items) => {
                position(step, items.len()).and_then(|index| items.get_mut(index))
            }
            _ => node.get_mut(&*unescape(step)),
        };
        child
            .filter(|_| depth < DEEPEST)
            .ok_or_else(|| missing(&path[..end]))
    })
}

/// The standard spelling of `path`, which must exist in `document`.
fn pointer<'p>(document: &Value, path: &'p str) -> Result<Cow<'p, Pointer>, String> {
    let exists = |pointer: &&Pointer| path.len() <= DEEPEST && pointer.resolve(document).is_ok();
    if let Some(pointer) = Pointer::parse(path).ok().filter(exists) {
        return Ok(Cow::Borrowed(pointer));
    }
    let (ignored, steps) = path.split_once('/').ok_or_else(|| missing(path))?;
    let (mut pointer, mut node, mut end) = (PointerBuf::root(), document, ignored.len());
    for (depth, step) in steps.split('/').enumerate() {
        end += 1 + step.len();
        let (token, child): (Token, _) = if let Value::Array(items) = node {
            let index = position(step, items.len()).unwrap_or(items.len());
            (index.into(), items.get(index))
        } else {
            let key = unescape(step);
            let child = node.get(&*key);
            (Token::new(key), child)
        };
        pointer.push_back(token);
        node = child
            .filter(|_| depth < DEEPEST)
            .ok_or_else(|| missing(&path[..end]))?;
    }
    Ok(Cow::Owned(pointer))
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

fn replace(document: &mut Value, path: &str, value: Value) -> Result<(), String> {
    *find_mut(document, path)? = value;
    Ok(())
}

/// Adds a value without copying it, as `json_patch` would. Most of a patch's size is the files that
/// it adds.
fn add(document: &mut Value, path: &str, value: Value) -> Result<(), String> {
    let Some((parent, step)) = path.rsplit_once('/') else {
        return replace(document, path, value);
    };
    let parent = if parent.contains('/') { parent } else { "" };
    match find_mut(document, parent)? {
        Value::Object(fields) => drop(fields.insert(unescape(step).into_owned(), value)),
        Value::Array(items) if step == "-" => items.push(value),
        Value::Array(items) => {
            let index = position(step, items.len() + 1).ok_or("the list has no such position")?;
            items.insert(index, value);
        }
        _ => return Err("its parent is neither an object nor a list".to_owned()),
    }
    Ok(())
}

fn remove(document: &mut Value, path: &str) -> Result<(), String> {
    let path = pointer(document, path)?.into_owned();
    let operation = PatchOperation::Remove(RemoveOperation { path });
    // One operation that fails has changed nothing, so there is nothing to undo.
    json_patch::patch_unsafe(document, &[operation]).map_err(|error| error.kind.to_string())
}

fn test(document: &Value, path: &str, expected: &Value) -> Result<(), String> {
    let actual = find(document, path).or_else(|error| {
        let parent = path
            .rsplit_once('/')
            .and_then(|(parent, _)| find(document, parent).ok());
        parent
            .is_some_and(Value::is_object)
            .then_some(&Value::Null)
            .ok_or(error)
    })?;
    (actual == expected)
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
        let path = format!("{at}/{}", Token::new(key.as_str()).encoded());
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

/// Removes null members. Unlike the RFC, the Go library does this inside lists too.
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

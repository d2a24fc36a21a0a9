//! Reading and writing the fields of an unstructured object, by dotted path.

mod print;

use std::borrow::Cow;

use serde_json::{Map, Value};

use crate::base::finding::{FieldPath, Segment};
pub(crate) use print::{print, print_text};

/// The keys of a dotted path. They are short, and `str::split` is made for long pieces.
fn keys(path: &str) -> impl Iterator<Item = &str> {
    let mut rest = Some(path);
    std::iter::from_fn(move || {
        let path = rest.take()?;
        let Some(dot) = path.bytes().position(|byte| byte == b'.') else {
            return Some(path);
        };
        rest = path.get(dot + 1..);
        path.get(..dot)
    })
}

pub(crate) fn get<'a>(object: &'a Value, path: &str) -> Option<&'a Value> {
    keys(path).try_fold(object, |node, key| node.get(key))
}

pub(crate) fn get_mut<'a>(object: &'a mut Value, path: &str) -> Option<&'a mut Value> {
    let mut keys = keys(path).filter(|key| !key.is_empty());
    keys.try_fold(object, |node, key| node.get_mut(key))
}

pub(crate) fn find_mut<'a>(object: &'a mut Value, path: &FieldPath) -> Option<&'a mut Value> {
    path.segments()
        .iter()
        .try_fold(object, |node, step| match step {
            Segment::Key(key) => node.get_mut(key),
            Segment::Index(index) => node.get_mut(index),
        })
}

/// Returns the string, or `""` for anything else. Like Go, it treats absent and empty strings
/// alike.
pub(crate) fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// The [`text`] at `path`.
pub(crate) fn text_at<'a>(object: &'a Value, path: &str) -> &'a str {
    get(object, path).map_or("", text)
}

/// The items of a list. Anything else has none.
pub(crate) fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

/// Whether it is `{}` or `[]`.
pub(crate) fn is_empty(value: &Value) -> bool {
    value.as_object().is_some_and(Map::is_empty) || value.as_array().is_some_and(Vec::is_empty)
}

/// Sets a field, creating its parents.
pub(crate) fn set(object: &mut Value, path: &str, value: impl Into<Value>) {
    *keys(path).fold(object, entry) = value.into();
}

pub(crate) fn set_some(object: &mut Value, path: &str, value: Option<impl Into<Value>>) {
    if let Some(value) = value {
        set(object, path, value);
    }
}

/// The member `key` of `node`, which is made an object first if it is not one.
pub(crate) fn entry<'a>(node: &'a mut Value, key: &str) -> &'a mut Value {
    if !node.is_object() {
        *node = Value::Object(Map::new());
    }
    &mut node[key]
}

pub(crate) fn take(object: &mut Value, path: &str) -> Option<Value> {
    let (parent, key) = path.rsplit_once('.').unwrap_or(("", path));
    get_mut(object, parent)?.as_object_mut()?.remove(key)
}

/// The group of an `apiVersion`, which is empty for Kubernetes' core types, and its version.
pub(crate) fn group_version(api_version: &str) -> (&str, &str) {
    api_version.split_once('/').unwrap_or(("", api_version))
}

/// The key that one step of a JSON Pointer names.
pub(crate) fn unescape(step: &str) -> Cow<'_, str> {
    if step.contains('~') {
        step.replace("~1", "/").replace("~0", "~").into()
    } else {
        step.into()
    }
}

/// Sets a field unless it is set.
pub(crate) fn set_default(object: &mut Value, path: &str, value: impl Into<Value>) {
    if get(object, path).is_none() {
        set(object, path, value);
    }
}

/// Keeps only some members of the object at `path`, and removes it if that leaves none.
pub(crate) fn retain(object: &mut Value, path: &str, keeps: impl Fn(&str, &Value) -> bool) {
    if let Some(Value::Object(fields)) = get_mut(object, path) {
        fields.retain(|key, value| keeps(key, value));
        if fields.is_empty() {
            take(object, path);
        }
    }
}

/// Every value in `node` that is neither a list nor an object, with its path.
pub(crate) fn leaves(node: &Value) -> Vec<(FieldPath, &Value)> {
    let (mut found, mut open) = (Vec::new(), vec![(FieldPath::default(), node)]);
    while let Some((path, node)) = open.pop() {
        match node {
            Value::Array(items) => open.extend(
                (items.iter().enumerate().rev()).map(|(at, item)| (path.clone().index(at), item)),
            ),
            Value::Object(fields) => open
                .extend((fields.iter().rev()).map(|(key, field)| (path.clone().key(key), field))),
            _ => found.push((path, node)),
        }
    }
    found
}

/// Calls `act` on each node that `pattern` matches, with its path. `*` is any key or index.
pub(crate) fn visit(node: &mut Value, pattern: &str, act: &mut impl FnMut(&mut Value, &FieldPath)) {
    let pattern: Vec<_> = pattern.split('.').filter(|step| !step.is_empty()).collect();
    visit_at(node, &pattern, &FieldPath::default(), act);
}

fn visit_at(
    node: &mut Value,
    pattern: &[&str],
    at: &FieldPath,
    act: &mut impl FnMut(&mut Value, &FieldPath),
) {
    match (pattern.split_first(), node) {
        (None, node) => act(node, at),
        (Some((&"*", rest)), Value::Array(items)) => {
            for (index, item) in items.iter_mut().enumerate() {
                visit_at(item, rest, &at.clone().index(index), act);
            }
        }
        (Some((&step, rest)), Value::Object(fields)) => {
            for (key, field) in fields.iter_mut().filter(|(k, _)| step == "*" || *k == step) {
                visit_at(field, rest, &at.clone().key(key), act);
            }
        }
        _ => {}
    }
}

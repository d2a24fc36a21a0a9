//! The Kubernetes objects in a document.

use serde_json::{Map, Value};

use super::Problem;
use super::problem::NOT_AN_OBJECT;
use crate::base::finding::{FieldPath, did_you_mean};

const TYPE_FIELDS: [&str; 2] = ["apiVersion", "kind"];

type Take<'a> = dyn FnMut(FieldPath, Result<Value, Problem>) + 'a;

/// Whether there are documents, and none even tries to be a Kubernetes object.
pub(super) fn are_all_foreign(documents: &[Value]) -> bool {
    let is_foreign = |document: &Value| TYPE_FIELDS.iter().all(|key| document.get(key).is_none());
    !documents.is_empty() && documents.iter().all(is_foreign)
}

/// Hands over the document itself or, if it is a list, its items, each with its path in the document.
pub(super) fn flatten(document: Value, take: &mut Take) {
    collect(document, FieldPath::default(), take);
}

fn collect(value: Value, path: FieldPath, take: &mut Take) {
    let mut object = match typed(value) {
        Ok(object) => object,
        Err(problem) => return take(path, Err(problem)),
    };
    let Some(item_kind) = item_kind(&object) else {
        return take(path, Ok(object.into()));
    };
    let Some(Value::Array(items)) = object.remove("items") else {
        return;
    };
    for (index, mut item) in items.into_iter().enumerate() {
        // The API server leaves the type out of the items of a `SecretList` and the like.
        if let (Value::Object(item), Some(version)) = (&mut item, object.get("apiVersion"))
            && !item_kind.is_empty()
        {
            item.entry("apiVersion").or_insert_with(|| version.clone());
            item.entry("kind")
                .or_insert_with(|| item_kind.as_str().into());
        }
        collect(item, path.clone().key("items").index(index), take);
    }
}

/// For a list, the kind of its items, which is empty for a plain `List`.
fn item_kind(object: &Map<String, Value>) -> Option<String> {
    let kind = object.get("kind")?.as_str()?.strip_suffix("List")?;
    matches!(object.get("items")?, Value::Array(_) | Value::Null).then(|| kind.to_owned())
}

fn typed(value: Value) -> Result<Map<String, Value>, Problem> {
    let object = match value {
        Value::Object(object) => object,
        Value::Array(_) => {
            return Err(NOT_AN_OBJECT
                .about("expected a Kubernetes object, found a list")
                .help("separate objects with `---`, or make them the `items` of a `kind: List`"));
        }
        _ => return Err(NOT_AN_OBJECT.about("expected a Kubernetes object, found a single value")),
    };
    let is_missing = |key: &&str| {
        object
            .get(*key)
            .and_then(Value::as_str)
            .is_none_or(str::is_empty)
    };
    let missing: Vec<_> = TYPE_FIELDS.into_iter().filter(is_missing).collect();
    if missing.is_empty() {
        return Ok(object);
    }
    let misspelt = object.keys().find_map(|key| {
        let others = missing.iter().copied().filter(|name| name != key);
        Some(format!("it has {key:?}; {}", did_you_mean(key, others)?))
    });
    let message = format!("this object has no \"{}\"", missing.join("\" and no \""));
    Err(NOT_AN_OBJECT.about(message).maybe_help(misspelt))
}

//! The Kubernetes objects in a document.

use std::path::Path;

use serde_json::{Map, Value};

use super::Problem;
use super::documents::Parsed;
use super::problem::{ENCRYPTED, INVALID_SYNTAX, NOT_AN_OBJECT};
use super::source::Source;
use crate::base::finding::{FieldPath, did_you_mean};
use crate::base::json::text;
use crate::capi::Object;

const TYPE_FIELDS: [&str; 2] = ["apiVersion", "kind"];

type Take<'a> = dyn FnMut(FieldPath, Result<Value, Problem>) + 'a;

/// What SOPS puts before each value that it encrypts.
pub(crate) const CIPHERTEXT: &str = "ENC[";

/// Whether a file that was found in a folder is for another tool, which means that none of its
/// documents resembles a Kubernetes object. `problems` are the problems from parsing the file.
pub(super) fn is_foreign(source: &Source, documents: &Parsed, problems: &[Problem]) -> bool {
    let lacks =
        |document: &Value, keys: &[&str]| keys.iter().all(|key| document.get(key).is_none());
    // A Chart.yaml has an `apiVersion` too.
    let is_foreign = |document| {
        lacks(document, &TYPE_FIELDS)
            || lacks(document, &["kind", "metadata", "spec", "data", "items"])
    };
    let is_chart = Path::new(source.name()).ends_with("Chart.yaml");
    if !source.is_from_folder() && !is_chart {
        false
    } else if problems
        .iter()
        .any(|problem| *problem.code == INVALID_SYNTAX)
    {
        TYPE_FIELDS
            .iter()
            .all(|key| !source.written().contains(key))
    } else {
        !documents.is_empty() && documents.iter().all(|(_, document)| is_foreign(document))
    }
}

/// An error for an object that SOPS has encrypted, if it is or may be one of Cluster API's.
pub(super) fn encrypted(object: &Value) -> Option<Problem> {
    let (view, spec) = (Object(object), &object["spec"]);
    let is_hidden = ["apiVersion", "kind"]
        .iter()
        .any(|key| text(&object[key]).starts_with(CIPHERTEXT));
    let fields = [
        "topology",
        "infrastructureRef",
        "infrastructure",
        "controlPlane",
        "template",
    ];
    let subject = match object.get("sops")? {
        _ if is_hidden && fields.iter().any(|key| spec.get(key).is_some()) => {
            "this object".to_owned()
        }
        _ if view.is_of_cluster_api() => format!("this {}", view.kind()),
        _ => return None,
    };
    let problem = ENCRYPTED.about(format!(
        "{subject} is encrypted with SOPS, so it cannot be checked"
    ));
    Some(problem.help("decrypt it first, or keep only Secrets in the files that SOPS encrypts"))
}

/// Passes the document to `take`, or each of its items if it is a list, along with the path in the
/// document.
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

//! Reports classes and templates that are given twice. Only the last one is used, which can hide a
//! change.

use std::collections::HashMap;

use serde_json::Value;

use crate::analysis::classes::is_class_or_template;
use crate::base::finding::{Code, Finding, ObjectId, Place};
use crate::capi::Object;
use crate::simulator::DUPLICATE_OBJECT;

pub(super) const NOT_SHARED: Code = Code::error(
    "not-shared",
    "`diff` was given two different versions of a ClusterClass or a template: one with `-f` and \
     one with `--from`. `-f` is for objects that do not change, so the difference would not be \
     reported. Give the new version with `--to`.",
);

/// Reports the objects of the earlier side that `-f` would replace. Live objects are exempt,
/// because they still show the earlier state.
pub(super) fn not_shared(own: &[Value], shared: &[Value]) -> Vec<Finding> {
    let shared: HashMap<_, _> = written(shared).collect();
    let hidden = written(own).filter_map(|(id, object)| {
        shared.get(&id).filter(|other| **other != object)?;
        let message = format!("{id} is given with -f, and --from has a different version of it");
        let help = "give this version with --to, or remove the other version from --from";
        Some(NOT_SHARED.at(name_of(id), message).help(help))
    });
    hidden.collect()
}

pub(super) fn within(later: &[Value]) -> Vec<Finding> {
    let mut seen = HashMap::new();
    let doubles = written(later).filter_map(|(id, object)| {
        seen.insert(id.clone(), object).filter(|o| *o != object)?;
        let message = format!("{id} is defined more than once in --to; only the last one is used");
        Some(DUPLICATE_OBJECT.at(name_of(id), message))
    });
    doubles.collect()
}

fn written(objects: &[Value]) -> impl Iterator<Item = (ObjectId, &Value)> {
    let objects = objects.iter().filter(|object| !Object(object).is_stored());
    let objects = objects.filter(|object| is_class_or_template(object));
    objects.map(|object| (ObjectId::of(object), object))
}

fn name_of(id: ObjectId) -> Place {
    let field = "metadata.name".into();
    Place::Object { id, field }
}

//! The fields in which two objects differ, as a reviewer wants to see them.

use std::fmt::Write;

use serde_json::Value;

use crate::base::diff::{Differ, Difference, Step, align, are_alike};
use crate::base::finding::FieldPath;

const FOR_REVIEW: Differ = Differ {
    descends: |steps, values| match values {
        // Whether a field rolls, and who owns it, is decided at its leaves.
        [None, Some(Value::Object(fields))] | [Some(Value::Object(fields)), None] => {
            !fields.is_empty() && !matches!(steps.last(), Some(Step::Item(..)))
        }
        _ => are_alike(values),
    },
    align: align::by_name,
};

/// Returns the differences, sorted by path. A change to a list's order follows the changes to its
/// items.
pub(crate) fn between<'a>(old: &'a Value, new: &'a Value) -> Vec<Difference<'a>> {
    let mut found = FOR_REVIEW.compare([Some(old), Some(new)]);
    found.sort_by(|a, b| {
        let shared = a.steps.len().min(b.steps.len());
        (&a.steps[..shared], b.steps.len()).cmp(&(&b.steps[..shared], a.steps.len()))
    });
    found
}

/// The path for a reader, as in `spec.files[/etc/hosts].content`.
pub(super) fn label(difference: &Difference) -> String {
    let mut label = String::new();
    for step in &difference.steps {
        let _ = match step {
            Step::Key(key) => {
                let key = FieldPath::default().key(*key).to_string();
                let is_bare = label.is_empty() || key.starts_with('[');
                write!(label, "{}{key}", if is_bare { "" } else { "." })
            }
            Step::Item(item, index) => match item.name {
                Some(name) => write!(label, "[{name}]"),
                None => write!(label, "[{index}]"),
            },
        };
    }
    label
}

//! `CASE.expected-fields`: a few fields that a person wrote down, in place of all the objects.

use serde_json::Value;

use super::compare::Difference;
use crate::analysis::diff;
use crate::analysis::explain::select::{Pattern, is_object};
use crate::analysis::provenance::Blame;
use crate::base::finding::{FieldPath, ObjectId, counted};
use crate::input::report::plain;

/// `expected` maps each OBJECT of `explain` to the values of some of its fields.
pub(super) fn compare(expected: &Value, blames: &[Blame]) -> Option<Difference> {
    let is_list_of_fields =
        |fields: &Value| fields.as_object().is_some_and(|fields| !fields.is_empty());
    let Some(objects) = expected
        .as_object()
        .filter(|all| !all.is_empty() && all.values().all(is_list_of_fields))
    else {
        return Some(Difference::showing(
            "its expected fields must map each object to fields and their values",
            &[],
        ));
    };
    let mut faults = Vec::new();
    for (query, fields) in objects {
        let all = blames
            .iter()
            .flat_map(|blame| blame.objects.iter().map(move |blamed| (blame, blamed)));
        let found: Vec<_> = all
            .filter(|(blame, blamed)| is_object(query, blame, blamed))
            .collect();
        if found.is_empty() {
            faults.push(vec![format!("no rendered object is called {query:?}")]);
        }
        for (_, blamed) in found {
            let (object, id) = (&blamed.object, ObjectId::of(&blamed.object));
            for (field, wanted) in fields.as_object().into_iter().flatten() {
                let pattern = Pattern::new(field);
                let path = find(object, pattern.steps());
                let actual = path
                    .as_ref()
                    .and_then(|path| path.find(object))
                    .unwrap_or(&Value::Null);
                if actual == wanted {
                    continue;
                }
                let at = path.clone().unwrap_or_else(|| {
                    pattern
                        .steps()
                        .iter()
                        .fold(FieldPath::default(), FieldPath::key)
                });
                let shown = |value: &Value| match value {
                    Value::Null => "(absent)".to_owned(),
                    _ => diff::masked(object, &at, value).to_string(),
                };
                let mut lines = vec![
                    format!("{id} {field}"),
                    format!("  - {}", shown(wanted)),
                    format!("  + {}", shown(actual)),
                ];
                let causes = path.iter().flat_map(|path| blamed.causes(path));
                lines.extend(causes.take(3).map(|cause| format!("  by {cause}")));
                faults.push(lines);
            }
        }
    }
    let lines = faults
        .iter()
        .flatten()
        .map(|line| format!("    {}\n", plain(line)));
    (!faults.is_empty()).then(|| Difference {
        summary: format!("{} not as expected", counted(faults.len(), "field")),
        details: lines.collect::<Vec<_>>().concat(),
    })
}

/// Finds a field. A list entry matches by its index, its name or its path.
fn find(object: &Value, steps: &[String]) -> Option<FieldPath> {
    steps.iter().try_fold(FieldPath::default(), |path, step| {
        match path.find(object)? {
            Value::Array(items) => {
                let named = items
                    .iter()
                    .position(|item| item["name"] == *step || item["path"] == *step);
                Some(path.index(named.or_else(|| step.parse().ok())?))
            }
            _ => Some(path.key(step)),
        }
    })
}

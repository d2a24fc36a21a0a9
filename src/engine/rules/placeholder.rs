//! Finds the values that a class holds only to satisfy a CRD. Each provider lists its own fields.

use serde_json::Value;

use crate::base::finding::{Code, FieldPath, Finding};
use crate::engine::item::Item;
use crate::engine::template;
use crate::engine::variables::Definition;

pub(super) const CODE: Code = Code::error(
    "placeholder",
    "A host, a name or a type is still `PLACEHOLDER`, in upper or lower case, and with or without \
     a suffix such as `-image`. The variable that replaces it is missing. A placeholder endpoint \
     does the most harm, because Cluster API copies the endpoint to the Cluster only once.",
);

/// A finding if `field` of the template is a placeholder. `given` in `variable` should replace it.
pub(super) fn leftover(
    item: &Item,
    spec: &Value,
    field: FieldPath,
    variable: &Definition,
    given: FieldPath,
) -> Option<Finding> {
    let value = field.find(spec)?.as_str().filter(|v| is_placeholder(v))?;
    if item.is_faulty(variable) {
        return None;
    }
    let place = item.blame(variable, given, field.clone());
    let help = if place == template::place(&item.id, field) {
        format!(
            "set it in {}",
            item.section(variable)?.full_name(variable.path)
        )
    } else {
        "replace it with the real value".to_owned()
    };
    let finding = CODE.of_field(place, format!("is still the placeholder {value:?}"));
    Some(finding.help(help).affecting(&item.owner))
}

pub(super) fn is_placeholder(value: &str) -> bool {
    let mut words = value.split(|c: char| !c.is_ascii_alphanumeric());
    words
        .next()
        .is_some_and(|first| first.eq_ignore_ascii_case("placeholder"))
}

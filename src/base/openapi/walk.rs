//! Functions that walk a schema, or a value together with its schema.

use serde_json::Value;

use crate::base::finding::FieldPath;
use crate::base::json;

/// The keywords whose schemas only constrain a value that is declared elsewhere.
pub const JUNCTORS: [&str; 4] = ["allOf", "anyOf", "oneOf", "not"];

/// The schemas directly below `schema`, each with its path from there.
pub(crate) fn subschemas(schema: &Value) -> impl Iterator<Item = (FieldPath, &Value)> {
    let properties = schema["properties"].as_object().into_iter().flatten();
    let properties =
        properties.map(|(name, child)| (FieldPath::from("properties").key(name), child));
    let single = ["items", "additionalProperties", "not"].map(|key| (key.into(), &schema[key]));
    let listed = ["allOf", "anyOf", "oneOf"].into_iter().flat_map(|key| {
        let branches = json::items(&schema[key]).iter().enumerate();
        branches.map(move |(index, child)| (FieldPath::from(key).index(index), child))
    });
    let all = properties.chain(single).chain(listed);
    all.filter(|(_, child)| child.is_object())
}

/// The schema of the field `name` of an object.
pub fn field_schema<'a>(schema: &'a Value, name: &str) -> Option<&'a Value> {
    let declared = schema["properties"].get(name);
    declared.or_else(|| schema.get("additionalProperties"))
}

/// One step into a value. Paths are built from these only when there is something to report.
#[derive(Clone, Copy)]
pub enum Step<'a> {
    Key(&'a str),
    Index(usize),
}

pub fn path(steps: &[Step]) -> FieldPath {
    steps
        .iter()
        .fold(FieldPath::default(), |path, step| match *step {
            Step::Key(key) => path.key(key),
            Step::Index(index) => path.index(index),
        })
}

/// Visits `value` and everything in it that `schema` declares.
pub fn visit<'a>(
    schema: &Value,
    value: &'a Value,
    steps: &mut Vec<Step<'a>>,
    act: &mut impl FnMut(&Value, &'a Value, &[Step]),
) {
    act(schema, value, steps);
    let fields = value.as_object().into_iter().flatten();
    let fields = fields.map(|(key, field)| (Step::Key(key), field_schema(schema, key), field));
    let items = json::items(value).iter().enumerate();
    let items = items.map(|(index, item)| (Step::Index(index), schema.get("items"), item));
    for (step, schema, child) in fields.chain(items) {
        if let Some(schema) = schema {
            steps.push(step);
            visit(schema, child, steps, act);
            steps.pop();
        }
    }
}

//! A JSON value as a rule sees it, which its schema decides.

use std::collections::{BTreeSet, HashMap};

use base64::prelude::{BASE64_STANDARD, Engine};
use chrono::DateTime;
use kube_cel::cel;
use serde_json::{Map, Value};

use crate::base::json;
use crate::base::openapi::duration;

const RESERVED: [&str; 21] = [
    "as",
    "break",
    "const",
    "continue",
    "else",
    "false",
    "for",
    "function",
    "if",
    "import",
    "in",
    "let",
    "loop",
    "namespace",
    "null",
    "package",
    "return",
    "true",
    "var",
    "void",
    "while",
];

/// The properties of `schema` that `rules` cannot read. The set is empty unless each `self` in them
/// selects a field. Converting a value costs more than most rules do.
pub fn unread(schema: &Value, rules: &[Value]) -> BTreeSet<String> {
    let sources = (rules.iter()).flat_map(|rule| [&rule["rule"], &rule["messageExpression"]]);
    let uses = sources.map(json::text).flat_map(|source| {
        let found = source.match_indices("self");
        found.map(|(at, word)| &source[at + word.len()..])
    });
    let Some(selected) = uses.map(selected_field).collect::<Option<Vec<_>>>() else {
        return BTreeSet::new();
    };
    let is_unread = |name: &&String| !spellings(name).any(|s| selected.contains(&s.as_str()));
    let names = schema["properties"]
        .as_object()
        .into_iter()
        .flat_map(Map::keys);
    names.filter(is_unread).cloned().collect()
}

/// `name` if the text after `self` is `.name`, and that is no method. A `/` may start a comment.
fn selected_field(after_self: &str) -> Option<&str> {
    let rest = after_self.strip_prefix('.')?;
    let end = rest.find(|c: char| !c.is_ascii_alphanumeric() && c != '_');
    let (name, rest) = rest.split_at(end.unwrap_or(rest.len()));
    (!name.is_empty() && !rest.trim_start().starts_with(['(', '/'])).then_some(name)
}

/// Leaves out the value's own fields that are `unread`.
pub fn convert(schema: &Value, value: &Value, unread: &BTreeSet<String>) -> cel::Value {
    let whole = |schema, value| convert(schema, value, &BTreeSet::new());
    match value {
        Value::Null => cel::Value::Null,
        Value::Bool(flag) => (*flag).into(),
        Value::Number(number) => match number.as_i64() {
            Some(whole) if schema["type"] != "number" => whole.into(),
            _ => number.as_f64().unwrap_or_default().into(),
        },
        Value::String(text) => {
            formatted(&schema["format"], text).unwrap_or_else(|| text.as_str().into())
        }
        Value::Array(items) => {
            let items = items.iter().map(|item| whole(&schema["items"], item));
            items.collect::<Vec<_>>().into()
        }
        Value::Object(fields) => {
            let mut map = HashMap::new();
            for (name, field) in fields.iter().filter(|(name, _)| !unread.contains(*name)) {
                if let Some(own) = schema["properties"].get(name) {
                    let field = whole(own, field);
                    map.extend(spellings(name).map(|spelling| (spelling, field.clone())));
                } else {
                    map.insert(name.clone(), whole(&schema["additionalProperties"], field));
                }
            }
            map.into()
        }
    }
}

fn formatted(format: &Value, text: &str) -> Option<cel::Value> {
    let time = |text: &str| {
        DateTime::parse_from_rfc3339(text)
            .ok()
            .map(cel::Value::Timestamp)
    };
    match format.as_str()? {
        "byte" => Some(cel::Value::Bytes(BASE64_STANDARD.decode(text).ok()?.into())),
        "date" => time(&format!("{text}T00:00:00Z")),
        "date-time" => time(text),
        "duration" => duration::lenient(text).map(cel::Value::Duration),
        _ => None,
    }
}

/// The identifiers by which a rule can name a property.
fn spellings(name: &str) -> impl Iterator<Item = String> {
    let table = [
        ("__", "__underscores__"),
        (".", "__dot__"),
        ("-", "__dash__"),
        ("/", "__slash__"),
    ];
    let needed = table.iter().filter(|(from, _)| name.contains(from));
    let escaped = needed.fold(name.to_owned(), |name, (from, to)| name.replace(from, to));
    let reserved = RESERVED.contains(&name).then(|| format!("__{name}__"));
    [escaped].into_iter().chain(reserved)
}

/// The schema of the property that a rule calls `identifier`.
pub fn property<'a>(schema: &'a Value, identifier: &str) -> Option<&'a Value> {
    let mut properties = schema["properties"].as_object()?.iter();
    let found = properties.find(|(name, _)| spellings(name).any(|spelling| spelling == identifier));
    found.map(|(_, property)| property)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_property_is_unread_only_if_no_rule_can_reach_it() {
        let schema = json!({"properties": {"a": {}, "b-c": {}, "size": {}, "if": {}}});
        for (rule, message, expected) in [
            ("has(self.a) && self.a.size() > 0", "", "b-c if size"),
            ("self.b__dash__c == self.__if__", "self.size", "a"),
            ("self.size() > 1", "", ""),
            ("self.size // why\n() > 1", "", ""),
            ("self.a == 1 && size(self) > 1", "", ""),
            ("self.?a.hasValue()", "", ""),
            ("self.a > 0", "string(self)", ""),
        ] {
            let rules = [json!({"rule": rule, "messageExpression": message})];
            assert_eq!(
                Vec::from_iter(unread(&schema, &rules)).join(" "),
                expected,
                "{rule}"
            );
        }
    }
}

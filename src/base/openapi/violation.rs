//! Describes a validation error without quoting the value, which may be a credential.

use itertools::Itertools;
use jsonschema::error::{TypeKind, ValidationErrorKind as Kind};
use jsonschema::{JsonType, ValidationError};
use serde_json::Value;

use super::formats;
use crate::base::finding::{Code, FieldPath, Finding, Place, Wording, did_you_mean};
use crate::base::json;

/// The start of the help for an unknown field that resembles no other.
pub(crate) const KNOWN_FIELDS: &str = "known fields: ";

/// One way in which a value breaks its schema.
#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Violation {
    pub(crate) field: FieldPath,
    pub(crate) message: String,
    pub(crate) help: Option<String>,
    pub(crate) wording: Wording,
}

impl Violation {
    /// `message` continues a sentence that starts with the field's name, as in "must be set".
    pub(crate) fn new(field: impl Into<FieldPath>, message: impl Into<String>) -> Self {
        Self {
            field: field.into(),
            message: message.into(),
            help: None,
            wording: Wording::Predicate,
        }
    }

    pub(crate) fn worded(self, wording: Wording) -> Self {
        Self { wording, ..self }
    }

    /// The same violation, seen from a document that holds the value at `parent`.
    pub(crate) fn below(mut self, parent: impl Into<FieldPath>) -> Self {
        self.field = parent.into().join(self.field);
        self
    }

    pub(crate) fn finding(self, code: &'static Code, place: Place) -> Finding {
        code.at(place, self.message)
            .worded(self.wording)
            .maybe_help(self.help)
    }
}

pub(super) fn describe(error: &ValidationError, schema: &Value, root: &Value) -> Vec<Violation> {
    let (field, schema, above) = locate(error, schema, root);
    let value = error.instance().as_ref();
    let mut help = None;
    let message = match error.kind() {
        Kind::AdditionalProperties { unexpected } => {
            let mut keys = value.as_object().into_iter().flatten().map(|(key, _)| key);
            let has_password = keys.any(|key| key.to_lowercase().ends_with("password"));
            let is_torn = (unexpected.iter())
                .any(|name| may_be_credential(name) || (has_password && value[name].is_null()));
            let unknown = |name: &String| {
                if is_torn {
                    torn_value(&field)
                } else {
                    unknown_field(&field, (name, &value[name]), schema, above)
                }
            };
            return unexpected.iter().map(unknown).collect();
        }
        Kind::Required { property } => {
            return vec![Violation {
                field: field.key(property.as_str().unwrap_or_default()),
                message: format!("{property} is required"),
                help,
                wording: Wording::Sentence,
            }];
        }
        Kind::Type { kind } => {
            let expected = match kind {
                TypeKind::Single(kind) => kind.to_string(),
                TypeKind::Multiple(kinds) => kinds.iter().join(" or "),
            };
            if expected == "string" && (value.is_number() || value.is_boolean()) {
                help = Some("put the value in quotes".to_owned());
            } else if expected == "object" && *value == true {
                help = Some("write {} to turn it on with its defaults".to_owned());
            }
            format!("must be of type {expected}, not {}", JsonType::from(value))
        }
        Kind::Enum { options } => {
            let options = json::items(options);
            let names = options.iter().filter_map(Value::as_str);
            help = value.as_str().and_then(|typed| did_you_mean(typed, names));
            format!("must be one of {}", options.iter().join(", "))
        }
        Kind::Format { format } => {
            let expected = formats::find(format).map_or(format.as_str(), |known| known.expected);
            format!("must be {expected}")
        }
        Kind::Custom { message, .. } => message.clone(),
        Kind::AnyOf { .. } => "must fit one of the schema's alternatives (anyOf)".to_owned(),
        Kind::OneOfNotValid { .. } | Kind::OneOfMultipleValid { .. } => {
            "must fit exactly one of the schema's alternatives (oneOf)".to_owned()
        }
        Kind::Not { .. } => "has a form that the schema forbids (not)".to_owned(),
        Kind::Minimum { limit } => format!("must be at least {limit}"),
        Kind::Maximum { limit } => format!("must be at most {limit}"),
        Kind::ExclusiveMinimum { limit } => format!("must be greater than {limit}"),
        Kind::ExclusiveMaximum { limit } => format!("must be less than {limit}"),
        Kind::MinLength { limit: 1 }
        | Kind::MinItems { limit: 1 }
        | Kind::MinProperties { limit: 1 } => "must not be empty".to_owned(),
        Kind::MinLength { limit } => format!("must have at least {limit} characters"),
        Kind::MaxLength { limit } => format!("must have at most {limit} characters"),
        Kind::MinItems { limit } | Kind::MinProperties { limit } => {
            format!("must have at least {limit} entries")
        }
        Kind::MaxItems { limit: 1 } | Kind::MaxProperties { limit: 1 } => {
            "must have at most one entry".to_owned()
        }
        Kind::MaxItems { limit } | Kind::MaxProperties { limit } => {
            format!("must have at most {limit} entries")
        }
        Kind::UniqueItems => "must not repeat an entry".to_owned(),
        _ => {
            return vec![
                Violation::new(field, error.masked().to_string()).worded(Wording::Unknown),
            ];
        }
    };
    vec![Violation {
        field,
        message,
        help,
        wording: Wording::Predicate,
    }]
}

/// The path of the value that `error` is about, the schema that declares it, and the schema
/// of the nearest object above.
fn locate<'a>(
    error: &ValidationError,
    schema: &'a Value,
    root: &Value,
) -> (FieldPath, &'a Value, &'a Value) {
    let mut above = &Value::Null;
    let (mut field, mut schema, mut value) = (FieldPath::default(), schema, root);
    let pointer =
        jsonptr::Pointer::parse(error.instance_path().as_str()).unwrap_or(jsonptr::Pointer::root());
    for token in pointer.tokens() {
        let key = token.decoded();
        if let (true, Ok(index)) = (value.is_array(), key.parse::<usize>()) {
            (field, schema, value) = (field.index(index), &schema["items"], &value[index]);
        } else {
            above = schema;
            let property = schema["properties"].get(key.as_ref());
            schema = property.unwrap_or(&schema["additionalProperties"]);
            value = &value[key.as_ref()];
            field = field.key(key);
        }
    }
    (field, schema, above)
}

/// Whether an unknown key may be a piece of a credential. Between braces, YAML makes a key of what
/// follows a comma, and of a whole entry that has no space after its colon.
pub(crate) fn may_be_credential(key: &str) -> bool {
    let is_joined = |(name, _): (&str, &str)| {
        let name = name.to_lowercase();
        ["pass", "http", "url"]
            .iter()
            .any(|word| name.contains(word))
    };
    key.contains('@') || key.matches('$').count() > 1 || key.split_once(':').is_some_and(is_joined)
}

fn torn_value(parent: &FieldPath) -> Violation {
    Violation {
        wording: Wording::Predicate,
        field: parent.clone(),
        message: "has an unknown field, whose name may be part of a credential".to_owned(),
        help: Some(
            "put a space after each colon, and quotes around a value with a comma".to_owned(),
        ),
    }
}

/// Whether `value` looks meant for `schema`: it has the type, and for an object a field.
fn suits(value: &Value, schema: &Value) -> bool {
    match (value, schema["properties"].as_object()) {
        (Value::Object(fields), Some(known)) => {
            fields.is_empty() || fields.keys().any(|key| known.contains_key(key))
        }
        (Value::Object(_), None) => schema["type"] == "object",
        (Value::Array(_), _) => schema["type"] == "array",
        _ => schema["type"] != "object" && schema["type"] != "array",
    }
}

fn unknown_field(
    parent: &FieldPath,
    (name, value): (&str, &Value),
    schema: &Value,
    above: &Value,
) -> Violation {
    let declares = |schema: &Value| {
        schema["properties"]
            .get(name)
            .is_some_and(|own| suits(value, own))
    };
    let misplaced = || {
        let fields = schema["properties"].as_object().into_iter().flatten();
        let below = fields.filter(|(_, field)| declares(field) || declares(&field["items"]));
        let below = below.map(|(key, _)| key).join(" or ");
        match parent.last_key() {
            _ if !below.is_empty() => Some(format!("it belongs under {below}")),
            Some(key) if declares(above) => Some(format!("it belongs one level up, next to {key}")),
            _ => None,
        }
    };
    let known = schema["properties"].as_object().into_iter().flatten();
    let known: Vec<&str> = known.map(|(name, _)| name.as_str()).collect();
    let listed = || (!known.is_empty()).then(|| format!("{KNOWN_FIELDS}{}", known.join(", ")));
    Violation {
        wording: Wording::Sentence,
        field: parent.clone().key(name),
        message: format!("unknown field {name:?}"),
        help: did_you_mean(name, known.iter().copied())
            .or_else(misplaced)
            .or_else(listed),
    }
}

//! A patch for one template, as an extension answers with it.

use std::borrow::Cow;
use std::sync::Arc;

use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::Value;

use super::go_bytes;

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Patch {
    /// JSON, as it is sent.
    Text(Arc<[u8]>),
    /// The operations that the text would be printed from, for a caller in this process. Printing
    /// and parsing them would take a seventh of the time of `diff`.
    Operations(Arc<Vec<Operation>>),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Operation {
    pub op: String,
    pub path: String,
    #[serde(
        default,
        deserialize_with = "present",
        skip_serializing_if = "Option::is_none"
    )]
    pub value: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub from: Option<String>,
}

/// Distinguishes a null from an absent value.
fn present<'de, D: Deserializer<'de>>(from: D) -> Result<Option<Value>, D::Error> {
    Value::deserialize(from).map(Some)
}

impl Patch {
    pub(crate) fn text(&self) -> Cow<'_, [u8]> {
        match self {
            Self::Text(text) => Cow::Borrowed(text),
            Self::Operations(operations) => {
                serde_json::to_vec(operations).unwrap_or_default().into()
            }
        }
    }

    /// The length of its text. For operations, escapes are not counted.
    pub(crate) fn size(&self) -> usize {
        let of_operation = |operation: &Operation| {
            r#"{"op":"add","path":"","value":},"#.len()
                + operation.path.len()
                + operation.value.as_ref().map_or(0, size)
        };
        match self {
            Self::Text(text) => text.len(),
            Self::Operations(operations) => operations.iter().map(of_operation).sum(),
        }
    }
}

fn size(value: &Value) -> usize {
    match value {
        Value::String(text) => text.len() + 2,
        Value::Array(items) => items.iter().map(|item| size(item) + 1).sum(),
        Value::Object(fields) => fields
            .iter()
            .map(|(key, field)| key.len() + size(field) + 4)
            .sum(),
        _ => 4,
    }
}

impl Serialize for Patch {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        go_bytes::serialize(&self.text(), to)
    }
}

impl<'de> Deserialize<'de> for Patch {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        go_bytes::deserialize(from).map(Self::Text)
    }
}

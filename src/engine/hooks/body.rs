//! A request's body, parsed no further than the engine reads it.
//!
//! Cluster API sends a class's templates again for every pool, and a pool's variables for each of
//! its templates. Finding where a value ends costs a fraction of building it, so each distinct text
//! is built only once, and most metadata never is.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Value;
use serde_json::value::RawValue;

use super::request;
use crate::base::finding::Finding;
use crate::capi::wire::Request;
use crate::engine::runner::{Input, Object};

/// A request that holds each `spec` and each variable's value as a `Text`.
type Outline<Text> = Request<Template<Text>, Text>;

pub(super) struct Body<'a> {
    pub(super) request: Outline<&'a RawValue>,
    /// Each `spec` and each variable's value, by its text.
    values: BTreeMap<&'a str, Value>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
#[serde(expecting = "an object with an apiVersion and a kind")]
pub(super) struct Template<Spec> {
    #[serde(default)]
    api_version: Value,
    #[serde(default)]
    kind: Value,
    metadata: Option<Metadata>,
    spec: Option<Spec>,
}

#[derive(Default, Deserialize)]
#[serde(default, expecting = "an object")]
struct Metadata {
    namespace: Value,
    name: Value,
}

impl<'a> Body<'a> {
    pub(super) fn parse(bytes: &'a [u8]) -> Result<Self, Finding> {
        request::ensure_object(bytes)?;
        let fault = |cause| request::fault::<Outline<IgnoredAny>>(bytes, cause);
        let text = str::from_utf8(bytes).map_err(|error| fault(error.to_string()))?;
        let request: Outline<&RawValue> =
            serde_json::from_str(text).map_err(|error| fault(error.to_string()))?;
        let overrides = request.items.iter().flat_map(|item| &item.variables);
        let variables = request.variables.iter().chain(overrides).map(|v| &v.value);
        let specs = request
            .items
            .iter()
            .filter_map(|item| item.object.spec.as_ref());
        let mut values = BTreeMap::new();
        for text in variables.chain(specs).map(|raw| raw.get()) {
            if let Entry::Vacant(entry) = values.entry(text) {
                let value = serde_json::from_str(entry.key());
                entry.insert(value.map_err(|error| request::fault::<Request>(bytes, error))?);
            }
        }
        Ok(Self { request, values })
    }

    pub(super) fn input(&self) -> Input<'_> {
        let value = |text: &&RawValue| self.values.get(text.get()).unwrap_or(&Value::Null);
        self.request.input(
            |template| {
                let metadata = template.metadata.as_ref();
                Object {
                    api_version: &template.api_version,
                    kind: &template.kind,
                    namespace: metadata.map_or(&Value::Null, |m| &m.namespace),
                    name: metadata.map_or(&Value::Null, |m| &m.name),
                    spec: template.spec.as_ref().map_or(&Value::Null, value),
                }
            },
            value,
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_fault_is_placed_and_not_quoted() {
        let cases: [(&[u8], &str); 3] = [
            (
                b"{\"a\": \"hunter2\xff\"}",
                "invalid utf-8 sequence of 1 bytes from index 14",
            ),
            (
                b"{\"variables\": [{\"name\": \"a\", \"value\": \"hunter2\xff\"}]}",
                "invalid utf-8 sequence of 1 bytes from index 46",
            ),
            (b"{} hunter2", "trailing characters at line 1 column 4"),
        ];
        for (body, message) in cases {
            assert_eq!(Body::parse(body).err().unwrap().message, message);
        }
    }
}

//! A request's body, parsed no further than the engine reads it.
//!
//! Cluster API sends a class's templates again for every pool, and a pool's variables for each of
//! its templates. Finding where a value ends costs a fraction of building it, so each distinct text
//! is built only once, and most metadata never is. `sonic_rs` finds the ends, twice as fast as
//! `serde_json`, which builds the values and describes every fault.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::collections::btree_map::Entry;

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Value;
use sonic_rs::LazyValue;

use super::request;
use super::wire::Request;
use crate::engine::{Input, Object};
use crate::finding::Finding;

/// A request that holds each `spec` and each variable's value as a `Text`.
type Outline<Text> = Request<Template<Text>, Text>;

pub(super) struct Body<'a> {
    pub(super) request: Outline<LazyValue<'a>>,
    /// Each `spec` and each variable's value, by its text.
    values: BTreeMap<Cow<'a, str>, Value>,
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
        let request: Outline<LazyValue> = sonic_rs::from_slice(bytes).map_err(|error| {
            // Its own message quotes the body.
            let place = format!("line {} column {}", error.line(), error.column());
            request::fault::<Outline<IgnoredAny>>(bytes, format!("invalid JSON at {place}"))
        })?;
        let overrides = request.items.iter().flat_map(|item| &item.variables);
        let variables = request.variables.iter().chain(overrides).map(|v| &v.value);
        let specs = request
            .items
            .iter()
            .filter_map(|item| item.object.spec.as_ref());
        let mut values = BTreeMap::new();
        for text in variables.chain(specs).map(LazyValue::as_raw_cow) {
            if let Entry::Vacant(entry) = values.entry(text) {
                let value = serde_json::from_str(entry.key());
                entry.insert(value.map_err(|error| request::fault::<Request>(bytes, error))?);
            }
        }
        Ok(Self { request, values })
    }

    pub(super) fn input(&self) -> Input<'_> {
        let value = |text: &LazyValue| self.values.get(text.as_raw_str()).unwrap_or(&Value::Null);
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
    fn a_fault_that_only_the_first_pass_sees_is_placed_and_not_quoted() {
        let Err(finding) = Body::parse(b"{\"password\": \"hunter2\xff\"}") else {
            panic!("it is not UTF-8");
        };
        assert_eq!(finding.message, "invalid JSON at line 1 column 22");
    }
}

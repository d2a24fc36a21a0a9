//! What every Kubernetes object has.

use serde_json::Value;

use super::labels::{ALLOW, GROUP, OWNED};
use crate::base::json::{self, items, text};

/// A typed view of an object's identity, metadata and conditions. Text that is not set is empty.
#[derive(Clone, Copy)]
pub(crate) struct Object<'a>(pub(crate) &'a Value);

impl<'a> Object<'a> {
    pub(crate) fn kind(self) -> &'a str {
        text(&self.0["kind"])
    }

    /// Whether the object is this kind in Cluster API's own group. Other projects have a `Cluster`
    /// too.
    pub(crate) fn is_core(self, kind: &str) -> bool {
        self.kind() == kind && json::group_version(text(&self.0["apiVersion"])).0 == GROUP
    }

    /// Whether its API group is one of Cluster API's or of a provider's.
    pub(crate) fn is_of_cluster_api(self) -> bool {
        json::group_version(text(&self.0["apiVersion"]))
            .0
            .ends_with(GROUP)
    }

    pub(crate) fn name(self) -> &'a str {
        text(self.metadata("name"))
    }

    /// The namespace as it is written. An object without one lands wherever it is applied.
    pub(crate) fn namespace(self) -> &'a str {
        text(self.metadata("namespace"))
    }

    pub(crate) fn uid(self) -> &'a str {
        text(self.metadata("uid"))
    }

    pub(crate) fn label(self, key: &str) -> Option<&'a str> {
        self.metadata("labels")[key].as_str()
    }

    pub(crate) fn annotation(self, key: &str) -> Option<&'a str> {
        self.metadata("annotations")[key].as_str()
    }

    pub(crate) fn annotation_keys(self) -> impl Iterator<Item = &'a str> {
        let annotations = self.metadata("annotations").as_object();
        annotations
            .into_iter()
            .flatten()
            .map(|(key, _)| key.as_str())
    }

    /// Whether it accepts the findings with this code.
    pub(crate) fn allows(self, code: &str) -> bool {
        let codes = self.annotation(ALLOW).unwrap_or_default();
        codes
            .split(|c: char| c == ',' || c.is_whitespace())
            .any(|listed| listed == code)
    }

    pub(crate) fn owners(self) -> &'a [Value] {
        items(self.metadata("ownerReferences"))
    }

    /// Whether it comes from an API server.
    pub(crate) fn is_stored(self) -> bool {
        !self.uid().is_empty()
    }

    /// Whether one of its owners is `owner`.
    pub(crate) fn belongs_to(self, owner: Self) -> bool {
        (self.owners().iter()).any(|to| to["kind"] == owner.kind() && to["name"] == owner.name())
    }

    pub(crate) fn is_deleting(self) -> bool {
        !self.metadata("deletionTimestamp").is_null()
    }

    /// Whether the topology controller made it.
    pub(crate) fn is_generated(self) -> bool {
        self.label(OWNED).is_some() && self.kind() != "Cluster"
    }

    /// The condition of this type, or null.
    pub(crate) fn condition(self, r#type: &str) -> &'a Value {
        let mut conditions = items(&self.0["status"]["conditions"]).iter();
        conditions
            .find(|found| found["type"] == r#type)
            .unwrap_or(&Value::Null)
    }

    pub(super) fn metadata(self, key: &str) -> &'a Value {
        &self.0["metadata"][key]
    }
}

/// The first of several spellings of a field that is set. Go writes an unset string as an empty
/// one.
pub(super) fn first_text<const N: usize>(values: [&Value; N]) -> Option<&str> {
    let mut texts = values.into_iter().filter_map(Value::as_str);
    texts.find(|text| !text.is_empty())
}

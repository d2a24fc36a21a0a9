//! Decides whether a field of a live object is removed when the topology controller stops setting
//! it.
//!
//! The controller uses server-side apply. That removes the fields that the controller applied
//! before, and keeps defaults and the fields of other managers.

use serde_json::Value;

use crate::base::finding::{FieldPath, Segment};
use crate::base::json::{items, text};
use crate::capi::labels::CONTROLLERS;

/// Fields that other controllers write into the objects of a MachinePool.
const WRITTEN_BY_OTHERS: [&str; 4] = [
    "spec.providerID",
    "spec.providerIDList",
    "spec.joinConfiguration.discovery.bootstrapToken",
    "spec.instances",
];

/// What is known of the owners of one live object's fields.
pub(super) struct Evidence<'a> {
    /// The object as it is compared.
    pub(super) live: &'a Value,
    /// The controller's entry in `managedFields`, which kubectl leaves out unless asked.
    pub(super) managed: Option<&'a Value>,
    /// The same object as the earlier side renders it.
    pub(super) rendered: Option<&'a Value>,
    /// Whether `rendered` is exactly what the controller last applied.
    pub(super) is_exact: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Owner {
    Topology,
    Other,
    /// There is no evidence, or only files that may never have been applied.
    Unknown,
}

/// Returns the fields that the controller applied to `object`, if they are recorded in the object's
/// own API version.
pub(super) fn managed_fields(object: &Value) -> Option<&Value> {
    let mut entries = items(&object["metadata"]["managedFields"]).iter();
    let entry = entries.find(|entry| {
        CONTROLLERS.contains(&text(&entry["manager"]))
            && entry["operation"] == "Apply"
            && entry["subresource"].is_null()
            && entry["apiVersion"] == object["apiVersion"]
    });
    entry?.get("fieldsV1")
}

impl Evidence<'_> {
    pub(super) fn owner(&self, path: &FieldPath) -> Owner {
        let is_under = |field| {
            path.segments()
                .starts_with(FieldPath::from(field).segments())
        };
        let recorded = self
            .managed
            .and_then(|managed| self.recorded(managed, path));
        recorded.unwrap_or_else(|| match self.is_rendered(path) {
            Some(true) => Owner::Topology,
            Some(false) if self.is_exact => Owner::Other,
            _ if WRITTEN_BY_OTHERS.into_iter().any(is_under) => Owner::Other,
            _ => Owner::Unknown,
        })
    }

    /// Looks up the owner in `managedFields`. Returns `None` inside an atomically owned value,
    /// where a field may still be a default.
    fn recorded(&self, mut owned: &Value, path: &FieldPath) -> Option<Owner> {
        let mut node = self.live;
        for (depth, segment) in path.segments().iter().enumerate() {
            let members = owned.as_object()?;
            let member = match segment {
                Segment::Key(key) if members.is_empty() && node.get(key).is_some() => return None,
                Segment::Key(key) => {
                    node = &node[key];
                    members.get(&format!("f:{key}"))
                }
                Segment::Index(_) if members.is_empty() => {
                    return (depth + 1 == path.segments().len()).then_some(Owner::Topology);
                }
                Segment::Index(index) => {
                    node = &node[index];
                    let mut members = members.iter();
                    members.find_map(|(name, member)| names_item(name, node).then_some(member))
                }
            };
            let Some(member) = member else {
                return Some(Owner::Other);
            };
            owned = member;
        }
        Some(Owner::Topology)
    }

    /// Whether the rendered object has the field. Returns `None` if there is no rendered object, or
    /// if its lists do not match the live lists.
    fn is_rendered(&self, path: &FieldPath) -> Option<bool> {
        let (mut live, mut rendered) = (self.live, self.rendered?);
        for segment in path.segments() {
            (live, rendered) = match segment {
                Segment::Key(key) => (&live[key], &rendered[key]),
                Segment::Index(_) if items(live).len() != items(rendered).len() => return None,
                Segment::Index(index) => (&live[index], &rendered[index]),
            };
        }
        Some(!rendered.is_null())
    }
}

/// Whether a key of `managedFields`, such as `k:{"name":"v"}`, identifies `item`.
fn names_item(member: &str, item: &Value) -> bool {
    let keys = member.strip_prefix("k:");
    let keys = keys.and_then(|keys| serde_json::from_str::<serde_json::Map<_, _>>(keys).ok());
    keys.is_some_and(|keys| keys.iter().all(|(key, value)| item[key] == *value))
}

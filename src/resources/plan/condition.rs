//! Conditions in an object's status.

use k8s_openapi::jiff::Timestamp;
use serde_json::{Value, json};

use super::{Verb, Write};
use crate::base::json::items;

/// A condition that topopatch keeps on a Cluster.
pub(crate) struct Condition {
    r#type: &'static str,
    status: &'static str,
    reason: &'static str,
    message: String,
}

impl Condition {
    pub(crate) fn new(
        r#type: &'static str,
        is_true: bool,
        reason: &'static str,
        message: impl Into<String>,
    ) -> Self {
        Self {
            r#type,
            status: if is_true { "True" } else { "False" },
            reason,
            message: message.into(),
        }
    }

    /// Returns the condition as it is stored, or `None` if the Cluster already has it.
    fn changed(&self, cluster: &Value, now: Timestamp) -> Option<Value> {
        let same_status = find(cluster, self.r#type).filter(|old| old["status"] == self.status);
        let says_the_same =
            |old: &Value| old["reason"] == self.reason && old["message"] == self.message;
        if same_status.is_some_and(says_the_same) {
            return None;
        }
        let since = same_status.and_then(|old| old["lastTransitionTime"].as_str());
        Some(json!({
            "type": self.r#type,
            "status": self.status,
            "reason": self.reason,
            "message": self.message,
            "lastTransitionTime": since.map_or_else(|| format!("{now:.0}"), str::to_owned),
        }))
    }
}

/// One write for all of `conditions`, since a change of status starts no reconcile.
pub(crate) fn set(cluster: &Value, conditions: &[Condition], now: Timestamp) -> Option<Write> {
    let changed: Vec<_> = conditions
        .iter()
        .filter_map(|c| c.changed(cluster, now))
        .collect();
    let is_kept = |old: &&Value| changed.iter().all(|new| new["type"] != old["type"]);
    let kept = items(&cluster["status"]["conditions"])
        .iter()
        .filter(is_kept);
    let status = json!({"status": {"conditions": kept.chain(&changed).collect::<Vec<_>>()}});
    Write::merge(Verb::PatchStatus, cluster, status).filter(|_| !changed.is_empty())
}

pub(super) fn find<'a>(object: &'a Value, r#type: &str) -> Option<&'a Value> {
    let mut conditions = items(&object["status"]["conditions"]).iter();
    conditions.find(|condition| condition["type"] == r#type)
}

/// The `status` of one of an object's conditions.
pub(super) fn status<'a>(object: &'a Value, r#type: &str) -> Option<&'a str> {
    find(object, r#type)?["status"].as_str()
}

/// A merge patch replaces the whole list. The patch's precondition makes that safe.
pub(crate) fn replace(cluster: &Value, r#type: &str, ours: Option<Value>) -> Option<Write> {
    let all = items(&cluster["status"]["conditions"]).iter();
    let others = all.filter(|condition| condition["type"] != r#type);
    let conditions: Vec<_> = others.cloned().chain(ours).collect();
    let status = json!({"status": {"conditions": conditions}});
    Write::merge(Verb::PatchStatus, cluster, status)
}

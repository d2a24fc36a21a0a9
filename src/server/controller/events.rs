//! Events on a Cluster.

use serde_json::{Value, json};
use tracing::warn;

use crate::base::finding::Finding;
use crate::clients::kubernetes::api::ApiServer;
use crate::resources::plan::{Verb, Write};

/// The API server refuses a longer note.
const NOTE_LIMIT: usize = 1024;

pub(super) struct Event {
    r#type: &'static str,
    reason: String,
    note: String,
}

impl Event {
    pub(super) fn wrote(write: &Write) -> Self {
        let reason = match write.verb {
            Verb::Create => "Created",
            Verb::Apply => "Applied",
            Verb::Patch | Verb::PatchStatus => "Patched",
            Verb::Delete => "Deleted",
        };
        Self {
            r#type: "Normal",
            reason: reason.to_owned(),
            note: format!("{reason} {}", write.object()),
        }
    }

    pub(super) fn normal(reason: &str, note: String) -> Self {
        Self {
            r#type: "Normal",
            reason: reason.to_owned(),
            note,
        }
    }

    /// The code `invalid-secret` gives the reason `InvalidSecret`.
    pub(super) fn found(finding: &Finding) -> Self {
        let capitalise = |word: &str| {
            let (first, rest) = word.split_at_checked(1).unwrap_or_default();
            first.to_uppercase() + rest
        };
        Self {
            r#type: "Warning",
            reason: finding.code.name.split('-').map(capitalise).collect(),
            note: finding.to_string(),
        }
    }

    pub(super) fn failed(error: &anyhow::Error) -> Self {
        Self {
            r#type: "Warning",
            reason: "ReconcileFailed".to_owned(),
            note: format!("{error:#}"),
        }
    }

    /// Creates the Event, and returns whether it was stored. kube's recorder is not used, because
    /// it merges Events that differ only in their note.
    pub(super) async fn publish(&self, server: &ApiServer, replica: &str, cluster: &Value) -> bool {
        let metadata = &cluster["metadata"];
        let now = k8s_openapi::jiff::Timestamp::now();
        let body = json!({
            "apiVersion": "events.k8s.io/v1",
            "kind": "Event",
            "metadata": {"generateName": "topopatch-", "namespace": metadata["namespace"]},
            "eventTime": format!("{now:.6}"),
            "type": self.r#type,
            "action": "Reconcile",
            "reason": self.reason,
            "note": self.note[..self.note.floor_char_boundary(NOTE_LIMIT)],
            "reportingController": "topopatch",
            "reportingInstance": replica,
            "regarding": {
                "apiVersion": cluster["apiVersion"],
                "kind": cluster["kind"],
                "namespace": metadata["namespace"],
                "name": metadata["name"],
                "uid": metadata["uid"],
            },
        });
        let stored = server.write(&Write::new(Verb::Create, body)).await;
        stored.inspect_err(|error| warn!("{error:#}")).is_ok()
    }
}

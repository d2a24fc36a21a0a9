//! One write to the management cluster.
//!
//! Each is built from the fields that we own, and never from an object that was read. So no write
//! can take over or clear another manager's field, such as a Cluster's `spec.controlPlaneEndpoint`.

use std::fmt;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use crate::base::json::text;
use crate::capi::Object;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Verb {
    /// Fails if the object exists.
    Create,
    /// A server-side apply.
    Apply,
    /// A merge patch, which fails if the object has changed since it was read.
    Patch,
    /// Like [`Self::Patch`], for the `status` subresource.
    PatchStatus,
    /// Fails if the object has changed since it was read.
    Delete,
}

/// One write. It has no `Debug`, since the body may hold a credential.
pub(crate) struct Write {
    pub(crate) verb: Verb,
    /// It always has an `apiVersion`, a `kind`, a name and a namespace.
    pub(crate) body: Value,
    /// Whether the write goes to the workload cluster instead of the management cluster.
    pub(crate) is_in_workload: bool,
    /// The purpose of the write, if the verb and the object do not make it clear.
    purpose: Option<&'static str>,
}

impl Write {
    pub(crate) fn new(verb: Verb, body: Value) -> Self {
        let purpose = None;
        Self {
            verb,
            body,
            is_in_workload: false,
            purpose,
        }
    }

    /// `purpose` follows the word "to".
    pub(crate) fn in_order_to(self, purpose: &'static str) -> Self {
        let purpose = Some(purpose);
        Self { purpose, ..self }
    }

    pub(super) fn in_workload(self) -> Self {
        let is_in_workload = true;
        Self {
            is_in_workload,
            ..self
        }
    }

    /// Makes `wanted`, with `cluster` as its owner.
    pub(super) fn make(verb: Verb, mut wanted: Value, cluster: &Value) -> Self {
        // An apply would own `stringData`, which is never stored.
        if let Some(Value::Object(plain)) = wanted.get("stringData") {
            let encode = |value| BASE64_STANDARD.encode(text(value));
            let data: Value = plain
                .iter()
                .map(|(key, value)| (key, encode(value)))
                .collect();
            json_patch::merge(&mut wanted, &json!({"stringData": null, "data": data}));
        }
        let owned = json!({"metadata": {"ownerReferences": [owner(cluster)]}});
        json_patch::merge(&mut wanted, &owned);
        Self::new(verb, wanted)
    }

    /// Changes only metadata. `None` if `existing` has it already.
    pub(crate) fn patch(existing: &Value, metadata: &Value) -> Option<Self> {
        Self::merge(Verb::Patch, existing, json!({"metadata": metadata}))
    }

    /// A merge patch of any fields. `None` if `existing` has them already.
    pub(super) fn merge(verb: Verb, existing: &Value, changes: Value) -> Option<Self> {
        let differs = |(key, change): (&String, &Value)| {
            let mut patched = existing[key].clone();
            json_patch::merge(&mut patched, change);
            patched != existing[key]
        };
        let is_needed = changes.as_object().into_iter().flatten().any(differs);
        is_needed.then(|| Self::to(verb, existing, changes))
    }

    /// Gives `existing` the labels of `wanted`, and `cluster` as one more owner.
    pub(super) fn adopt(existing: &Value, wanted: &Value, cluster: &Value) -> Option<Self> {
        let mut metadata = json!({"labels": wanted["metadata"]["labels"]});
        if !is_owned_by(existing, cluster) {
            let owners = Object(existing).owners().iter().cloned();
            metadata["ownerReferences"] = owners.chain([owner(cluster)]).collect();
        }
        Self::patch(existing, &metadata)
    }

    /// Makes `cluster` the only owner of `existing`.
    pub(super) fn take_over(existing: &Value, cluster: &Value) -> Option<Self> {
        Self::patch(existing, &json!({"ownerReferences": [owner(cluster)]}))
    }

    pub(super) fn delete(existing: &Value) -> Self {
        Self::to(Verb::Delete, existing, json!({}))
    }

    /// Whether `existing` has all that this would write.
    pub(super) fn is_done(&self, existing: &Value, cluster: &Value) -> bool {
        let mut written = existing.clone();
        json_patch::merge(&mut written, &self.body);
        let agrees = |pointer| written.pointer(pointer) == existing.pointer(pointer);
        ["/metadata/labels", "/type", "/data", "/spec"]
            .into_iter()
            .all(agrees)
            && is_owned_by(existing, cluster)
    }

    pub(crate) fn kind(&self) -> &str {
        text(&self.body["kind"])
    }

    pub(crate) fn name(&self) -> &str {
        Object(&self.body).name()
    }

    /// Describes the object, as in `Cluster demo, to pause the control plane until etcd is ready`.
    pub(crate) fn object(&self) -> String {
        let purpose = self.purpose.map(|purpose| format!(", to {purpose}"));
        let (kind, name, purpose) = (self.kind(), self.name(), purpose.unwrap_or_default());
        if self.is_in_workload {
            let namespace = Object(&self.body).namespace();
            format!("{kind} {namespace}/{name} in the workload cluster{purpose}")
        } else {
            format!("{kind} {name}{purpose}")
        }
    }

    fn to(verb: Verb, existing: &Value, mut body: Value) -> Self {
        let identity = ["name", "namespace", "resourceVersion"];
        let metadata =
            Value::from_iter(identity.map(|key| (key, existing["metadata"][key].clone())));
        let (api_version, kind) = (&existing["apiVersion"], &existing["kind"]);
        let identity = json!({"apiVersion": api_version, "kind": kind, "metadata": metadata});
        json_patch::merge(&mut body, &identity);
        Self::new(verb, body)
    }
}

/// As in `create Secret demo-encryption-config`.
impl fmt::Display for Write {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let verb = match self.verb {
            Verb::Create => "create",
            Verb::Apply => "apply",
            Verb::Patch if self.body.get("spec").is_some() => "patch",
            Verb::Patch => "patch the metadata of",
            Verb::PatchStatus => "patch the status of",
            Verb::Delete => "delete",
        };
        write!(f, "{verb} {}", self.object())
    }
}

pub(crate) fn is_owned_by(object: &Value, cluster: &Value) -> bool {
    let mut owners = Object(object).owners().iter();
    owners.any(|owner| owner["uid"] == cluster["metadata"]["uid"])
}

/// An owner reference to `cluster`. It is not a controller reference, so that Cluster API can add
/// owners of its own.
pub(super) fn owner(cluster: &Value) -> Value {
    json!({
        "apiVersion": cluster["apiVersion"],
        "kind": cluster["kind"],
        "name": cluster["metadata"]["name"],
        "uid": cluster["metadata"]["uid"],
    })
}

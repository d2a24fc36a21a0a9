//! The part of `admission.k8s.io/v1` that the webhook speaks.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::verdict::Verdict;
use crate::analysis::judge::is_about_change;
use crate::base::finding::{Finding, Place};
use crate::capi::labels::GROUP;
use crate::engine::rules::nutanix;
use crate::input::files::{mask_urls, variable_path};

/// The most causes, and the most warnings, in one response.
const MOST_SHOWN: usize = 100;

#[derive(Deserialize)]
pub(crate) struct Review {
    pub(crate) request: Request,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Request {
    pub(super) uid: String,
    /// Null in a deletion.
    #[serde(default)]
    pub(super) object: Value,
    pub(super) old_object: Option<Value>,
    #[serde(default)]
    pub(super) user_info: Value,
}

#[derive(Serialize)]
pub(crate) struct Response {
    uid: String,
    pub(crate) allowed: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    status: Option<Value>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    warnings: Vec<String>,
    #[serde(flatten)]
    patch: Option<Patch>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Patch {
    patch_type: &'static str,
    /// The JSON Patch, in base64.
    patch: String,
}

#[derive(Serialize)]
struct Cause {
    reason: &'static str,
    field: String,
    message: String,
}

impl Response {
    pub(super) fn allow(uid: String) -> Self {
        Self {
            uid,
            allowed: true,
            status: None,
            warnings: Vec::new(),
            patch: None,
        }
    }

    pub(super) fn refuse(uid: String, message: &str) -> Self {
        let status = json!({"status": "Failure", "code": 403, "message": message});
        Self {
            allowed: false,
            status: Some(status),
            ..Self::allow(uid)
        }
    }

    pub(super) fn patched(self, operations: &Value) -> Self {
        let patch = Some(Patch {
            patch_type: "JSONPatch",
            patch: BASE64_STANDARD.encode(operations.to_string()),
        });
        Self { patch, ..self }
    }

    pub(super) fn of(uid: String, cluster: &Value, verdict: &Verdict) -> Self {
        let warnings = verdict.warnings.iter().map(|finding| {
            let Cause { field, message, .. } = Cause::of(finding, cluster);
            format!("{field}: {message}")
        });
        let mut response = Self::allow(uid).warning(warnings);
        if !verdict.refusals.is_empty() {
            response.allowed = false;
            response.status = Some(invalid(cluster, &verdict.refusals));
        }
        response
    }

    /// Adds warnings. Control characters become spaces, because the API server drops a warning
    /// that has one.
    pub(super) fn warning(mut self, warnings: impl IntoIterator<Item = String>) -> Self {
        let shown = warnings.into_iter().take(MOST_SHOWN);
        self.warnings = shown.map(|w| w.replace(char::is_control, " ")).collect();
        self
    }

    pub(crate) fn into_review(self) -> Value {
        json!({"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "response": self})
    }
}

/// The Status that the API server gives an object that fails its own validation.
fn invalid(cluster: &Value, refusals: &[Finding]) -> Value {
    let shown = refusals.iter().take(MOST_SHOWN);
    let causes: Vec<_> = shown.map(|finding| Cause::of(finding, cluster)).collect();
    let lines = causes.iter().map(|c| format!("{}: {}", c.field, c.message));
    let mut lines: Vec<_> = lines.collect();
    if refusals.len() > causes.len() {
        lines.push(format!("and {} more", refusals.len() - causes.len()));
    }
    let name = &cluster["metadata"]["name"];
    json!({
        "status": "Failure",
        "code": 422,
        "reason": "Invalid",
        "message": format!("Cluster {name} is invalid: {}", lines.join("; ")),
        "details": {"group": GROUP, "kind": "Cluster", "name": name, "causes": causes},
    })
}

impl Cause {
    fn of(finding: &Finding, cluster: &Value) -> Self {
        let mut message = finding.message.clone();
        let (field, path) = match &finding.place {
            Place::Variable {
                set_by,
                name,
                field,
            } => (
                finding.place.to_string(),
                variable_path(cluster, set_by, name, field),
            ),
            Place::Object { id, field } if id.kind == "Cluster" => {
                (field.to_string(), field.clone())
            }
            // A cause can name only a field of the Cluster.
            elsewhere => {
                message = format!("{elsewhere}: {message}");
                ("spec.topology".to_owned(), "spec.topology".into())
            }
        };
        let is_set = path.find(cluster).is_some_and(|value| *value != json!([]));
        let reason = match finding.code {
            code if is_about_change(code) => "FieldValueForbidden",
            _ if !is_set => "FieldValueRequired",
            code if *code == nutanix::PLACEMENT => "FieldValueForbidden",
            _ => "FieldValueInvalid",
        };
        let affected = finding.affected().map(|pools| format!(" ({pools})"));
        let help = finding.help.as_ref().map(|help| format!(" (help: {help})"));
        let (affected, help) = (affected.unwrap_or_default(), help.unwrap_or_default());
        let message = format!("[{}] {message}{affected}{help}", finding.code.name);
        Self {
            reason,
            field,
            message: mask_urls(&message).into_owned(),
        }
    }
}

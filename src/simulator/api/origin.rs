//! Findings about a Cluster or a ClusterClass, placed where its author wrote the field.

use super::{Version, v1beta1};
use crate::base::finding::{Code, FieldPath, Finding, ObjectId, Place};
use crate::base::openapi::Violation;
use crate::simulator::codes::{INVALID_FIELD, WEBHOOK_REFUSAL};

/// An object of the input, and the version in which it was written.
#[derive(Clone, Debug)]
pub struct Origin {
    pub id: ObjectId,
    version: Version,
}

impl Origin {
    pub fn new(id: ObjectId, version: Version) -> Self {
        Self { id, version }
    }

    /// The place of a field, given by its v1beta2 path.
    pub fn place(&self, field: impl Into<FieldPath>) -> Place {
        let field = match self.version {
            Version::V1Beta1 => v1beta1::written_path(&self.id.kind, &field.into()),
            Version::V1Beta2 => field.into(),
        };
        let id = self.id.clone();
        Place::Object { id, field }
    }
}

/// The findings that arise while one object is checked.
#[derive(Debug)]
pub struct Report {
    pub origin: Origin,
    pub findings: Vec<Finding>,
    /// The fields that the API server refused. A second finding there would only echo the first.
    refused: Vec<FieldPath>,
}

impl Report {
    pub fn new(origin: Origin) -> Self {
        Self {
            origin,
            findings: Vec::new(),
            refused: Vec::new(),
        }
    }

    pub fn has_errors(&self) -> bool {
        self.findings.iter().any(Finding::stops)
    }

    pub fn add(
        &mut self,
        code: &'static Code,
        field: impl Into<FieldPath>,
        text: impl Into<String>,
    ) {
        self.advise(code, field, text, None);
    }

    /// Adds a refusal by one of Cluster API's webhooks.
    pub fn refuse(&mut self, field: impl Into<FieldPath>, text: impl Into<String>) {
        self.add(&WEBHOOK_REFUSAL, field, text);
    }

    /// Adds a finding with help.
    pub fn advise(
        &mut self,
        code: &'static Code,
        field: impl Into<FieldPath>,
        text: impl Into<String>,
        help: Option<String>,
    ) {
        self.push(code.at(self.origin.place(field), text).maybe_help(help));
    }

    /// Like [`Self::refuse`], for a text that follows the field's name, such as "must be set".
    pub fn refuse_field(&mut self, field: impl Into<FieldPath>, text: impl Into<String>) {
        self.push(WEBHOOK_REFUSAL.of_field(self.origin.place(field), text));
    }

    fn push(&mut self, finding: Finding) {
        let is_echo = matches!(&finding.place, Place::Object { field, .. }
        if self.refused.iter().any(|refused| {
            let mut steps = refused.segments().iter().zip(field.segments());
            steps.all(|(one, other)| one == other)
        }));
        if !is_echo {
            self.findings.push(finding);
        }
    }

    /// Adds a violation in the value at `parent`.
    pub fn add_violation(&mut self, code: &'static Code, parent: &FieldPath, violation: Violation) {
        let place = self
            .origin
            .place(parent.clone().join(violation.field.clone()));
        self.push(violation.finding(code, place));
    }

    /// Adds a violation that the API server finds. Its path is already in the API version that the
    /// author wrote.
    pub(super) fn add_refused(&mut self, violation: Violation) {
        let place = Place::Object {
            id: self.origin.id.clone(),
            field: violation.field.clone(),
        };
        self.refused.push(violation.field.clone());
        self.findings.push(violation.finding(&INVALID_FIELD, place));
    }
}

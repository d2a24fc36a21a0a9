//! Findings as messages.

use super::proto;
use crate::base::finding::{Finding, ObjectId, Severity};
use crate::input::report::{Diagnostic, field_of};

impl proto::Status {
    pub(super) fn of(is_success: bool) -> Self {
        if is_success {
            Self::Success
        } else {
            Self::Failure
        }
    }
}

impl proto::Location {
    pub(super) fn new(file: String, line: usize, column: usize) -> Self {
        let [line, column] = [line, column].map(|number| number.try_into().unwrap_or_default());
        Self { file, line, column }
    }
}

impl From<Finding> for proto::Finding {
    fn from(finding: Finding) -> Self {
        Self {
            severity: severity(finding.code.severity).into(),
            code: finding.code.name.to_owned(),
            object: finding.place.object().map(Into::into),
            field: field_of(&finding.place).unwrap_or_default(),
            affects: finding.affects.iter().map(ToString::to_string).collect(),
            message: finding.message,
            help: Vec::from_iter(finding.help),
            ..Self::default()
        }
    }
}

impl From<&Diagnostic> for proto::Finding {
    fn from(diagnostic: &Diagnostic) -> Self {
        let problem = &diagnostic.problem;
        let location = problem.location.as_ref();
        let location = location.map(|at| proto::Location::new(at.file.clone(), at.line, at.column));
        Self {
            severity: severity(problem.code.severity).into(),
            code: problem.code.name.to_owned(),
            message: problem.message.clone(),
            help: problem.help.clone(),
            object: diagnostic.object.as_ref().map(Into::into),
            field: diagnostic.field.clone().unwrap_or_default(),
            location,
            clusters: diagnostic.clusters.iter().map(Into::into).collect(),
            affects: diagnostic.affects.iter().cloned().collect(),
        }
    }
}

impl From<&ObjectId> for proto::ObjectReference {
    fn from(id: &ObjectId) -> Self {
        let ObjectId {
            kind,
            namespace,
            name,
        } = id.clone();
        Self {
            kind,
            namespace,
            name,
        }
    }
}

fn severity(severity: Severity) -> proto::Severity {
    match severity {
        Severity::Error => proto::Severity::Error,
        Severity::Warning => proto::Severity::Warning,
        Severity::Notice => proto::Severity::Notice,
    }
}

//! Findings for programs. Every key is always present, as `null` or `[]` if it has no value.

use std::io::{self, Write};

use serde_json::{Value, json};

use super::{Diagnostic, Report};
use crate::base::finding::{ObjectId, Severity};
use crate::input::files::Location;

pub(super) fn write(report: &Report, to: &mut impl Write) -> io::Result<()> {
    let document = json!({
        "errors": report.count(Severity::Error),
        "warnings": report.count(Severity::Warning),
        "findings": report.to_json(),
    });
    writeln!(to, "{document:#}")
}

pub(super) fn finding(diagnostic: &Diagnostic) -> Value {
    let problem = &diagnostic.problem;
    let location = problem.location.as_deref();
    json!({
        "severity": problem.code.severity.name(),
        "code": problem.code.name,
        "message": problem.message,
        "help": problem.help,
        "file": location.map(|location| &location.file),
        "line": location.and_then(Location::known_line),
        "column": location.and_then(|at| at.known_line().map(|_| at.column)),
        "object": diagnostic.object.as_ref().map(object),
        "field": diagnostic.field,
        "clusters": diagnostic.clusters.iter().map(object).collect::<Value>(),
        "affects": diagnostic.affects,
    })
}

fn object(id: &ObjectId) -> Value {
    json!({"kind": id.kind, "namespace": id.namespace, "name": id.name})
}

//! Puts findings into a response.

use crate::base::finding::Finding;
use crate::capi::wire::{API_VERSION, Hook, Response, Status};

/// Cluster API copies a failure's message into a condition, which holds 32,768 bytes. A longer one
/// would make the Cluster's status unwritable.
const MESSAGE_LIMIT: usize = 16 * 1024;

/// A response, and the findings that its message is made of.
#[derive(Debug)]
pub(crate) struct Reply {
    pub(crate) response: Response,
    pub(crate) findings: Vec<Finding>,
}

impl Reply {
    /// The reply is a failure if any finding stops the Cluster. Its message then omits the
    /// warnings.
    pub(crate) fn new(hook: Hook, findings: Vec<Finding>) -> Self {
        let failed = findings.iter().any(Finding::stops);
        let shown: Vec<_> = findings
            .iter()
            .filter(|f| f.is_error() || !failed)
            .collect();
        let response = Response {
            api_version: API_VERSION.to_owned(),
            kind: format!("{}Response", hook.name()),
            status: if failed {
                Status::Failure
            } else {
                Status::Success
            },
            message: message(&shown),
            ..Response::default()
        };
        Self { response, findings }
    }
}

fn message(findings: &[&Finding]) -> String {
    let mut lines = Vec::new();
    let mut room = MESSAGE_LIMIT;
    for finding in findings {
        let mut line = finding.to_string();
        if line.len() > room && !lines.is_empty() {
            lines.push(format!("and {} more", findings.len() - lines.len()));
            break;
        }
        line.truncate(line.floor_char_boundary(room));
        room -= line.len();
        lines.push(line);
    }
    lines.join("; ")
}

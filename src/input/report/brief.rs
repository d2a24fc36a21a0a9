//! Findings with a stable identity, which does not change when the file is edited or the message is
//! reworded.

use super::{Diagnostic, Report, plain, text};
use crate::base::finding::{Code, Severity};

#[derive(Clone)]
pub(crate) struct Brief {
    pub(crate) code: &'static Code,
    /// As in `error[machine-too-small] Cluster demo, spec.…memorySize`. Users commit these lines,
    /// so their form is stable.
    pub(crate) identity: String,
    pub(crate) message: String,
    /// The finding as a terminal shows it.
    pub(crate) text: String,
}

impl Report {
    /// The errors and warnings, by identity.
    pub(crate) fn briefs(&self) -> Vec<Brief> {
        let mut briefs: Vec<_> = self.actionable().map(brief).collect();
        briefs.sort_by(|a, b| a.identity.cmp(&b.identity));
        briefs
    }

    pub(super) fn actionable(&self) -> impl Iterator<Item = &Diagnostic> {
        let all = self.diagnostics.iter();
        all.filter(|found| found.problem.code.severity != Severity::Notice)
    }
}

fn brief(found: &Diagnostic) -> Brief {
    let code = found.problem.code;
    let place = found.place().unwrap_or_default();
    let identity = format!("{}[{}] {place}", code.severity.name(), code.name);
    Brief {
        code,
        identity: plain(identity.trim_end()),
        message: found.problem.message.clone(),
        text: text::of(found),
    }
}

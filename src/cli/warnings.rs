//! The flags that decide which warnings are shown, and whether they fail the command.

use anyhow::{Result, bail, ensure};

use crate::analysis::explain::manual::Manual;
use crate::analysis::render::allow::can_be_allowed;
use crate::base::finding::{Severity, did_you_mean};
use crate::engine::hooks::Extension;
use crate::input::report::Report;
use crate::simulator::{CRD_REFUSAL, MAY_NEED_WEBHOOK};

#[derive(clap::Args)]
pub(super) struct Warnings {
    /// Treat warnings as errors
    #[arg(long)]
    deny_warnings: bool,

    /// Accept the warnings with this code. To accept them for one object only, use the annotation
    /// topopatch.io/allow
    #[arg(long, value_name = "CODE", value_delimiter = ',')]
    allow: Vec<String>,
}

impl Warnings {
    /// Refuses a code that does not exist, or that cannot be accepted.
    pub(super) fn check(&self, extension: &Extension) -> Result<()> {
        for name in &self.allow {
            let codes = Manual(extension).codes();
            let Some(code) = codes.iter().find(|code| code.name == name) else {
                let help = did_you_mean(name, codes.iter().map(|code| code.name));
                let help = help.unwrap_or_else(|| "`topopatch explain` lists them".to_owned());
                bail!("--allow {name}: no finding has this code; {help}");
            };
            ensure!(
                can_be_allowed(code),
                "--allow {name}: that is an error, and only warnings can be accepted"
            );
        }
        Ok(())
    }

    pub(super) fn allow_crd_refusals(&self) -> bool {
        self.allow.iter().any(|name| name == CRD_REFUSAL.name)
    }

    /// Removes the accepted findings from `report`.
    pub(super) fn sift(&self, report: &mut Report) {
        report.diagnostics.retain(|found| {
            let code = found.problem.code;
            let is_allowed = self.allow.iter().any(|name| name == code.name)
                || (*code == MAY_NEED_WEBHOOK && self.allow_crd_refusals());
            code.severity == Severity::Error || !is_allowed
        });
    }

    pub(super) fn deny(&self, report: &Report) -> bool {
        self.deny_warnings && report.count(Severity::Warning) > 0
    }
}

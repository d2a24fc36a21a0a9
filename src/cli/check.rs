//! The flags, the rendering and the exit code that `render` and `validate` share.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, ensure};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use super::warnings::Warnings;
use super::{FOUND_ERRORS, USAGE, output};
use crate::analysis::render::{Files, Input, Paths, Registered, Run};
use crate::base::finding::{Severity, counted};
use crate::clients::extension::{Endpoint, Remote};
use crate::engine::hooks::Extension;
use crate::input::report::{Format, Report};
use crate::server::http::tls;
use crate::simulator::Rendered;

#[derive(clap::Args)]
#[group(skip)]
pub(super) struct Args {
    #[command(flatten)]
    pub(super) paths: Paths,

    #[command(flatten)]
    remotes: Remotes,

    #[command(flatten)]
    pub(super) warnings: Warnings,
}

/// Whether a command needs the rendered objects, or only the findings.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Purpose {
    Show,
    Check,
}

/// The flags that name runtime extensions other than topopatch.
#[derive(clap::Args)]
pub(super) struct Remotes {
    /// Call the runtime extension whose ExtensionConfig is NAME at this HTTPS address
    #[arg(long = "extension", value_name = "NAME=URL", requires = "extension_ca")]
    extensions: Vec<Endpoint>,

    /// The PEM certificates to trust for --extension
    #[arg(long, value_name = "FILE", requires = "extensions")]
    extension_ca: Vec<PathBuf>,
}

impl Args {
    /// Renders the input, and checks it against the state at `previous`.
    pub(super) fn run<Kept: Send>(
        &self,
        extension: &Arc<Extension>,
        purpose: Purpose,
        previous: &[PathBuf],
        keep: impl Fn(Rendered) -> Kept + Sync,
    ) -> Result<(Input, Registered, Run<Kept>)> {
        self.run_on(extension, purpose, || Ok(self.paths.read(previous)), keep)
    }

    /// Renders and checks the files that `read` returns.
    pub(super) fn run_on<Kept: Send>(
        &self,
        extension: &Arc<Extension>,
        purpose: Purpose,
        read: impl FnOnce() -> Result<Files>,
        keep: impl Fn(Rendered) -> Kept + Sync,
    ) -> Result<(Input, Registered, Run<Kept>)> {
        self.warnings.check(extension)?;
        let remotes = self.remotes.connect()?;
        let files = read()?;
        // Not before: the command that feeds us may be asking for a password.
        let progress = spinner()?.with_message("Reading manifests");
        let mut input = files.parse();
        input.require_any(match purpose {
            Purpose::Show => &["Cluster"],
            Purpose::Check => &["Cluster", "ClusterClass"],
        });
        if self.warnings.allow_crd_refusals() {
            input.allow_crd_refusals();
        }
        progress.set_message(format!(
            "Rendering {}",
            counted(input.count("Cluster"), "Cluster")
        ));
        let extensions = Registered::new(Arc::clone(extension), remotes, input.objects());
        let mut run = input.render_keeping(&extensions, keep);
        if purpose == Purpose::Show {
            run.render_anyway();
        } else if run.was_readable && run.report.count(Severity::Error) == 0 {
            run.report
                .diagnostics
                .extend(input.unchecked_kinds().map(Into::into));
        }
        self.warnings.sift(&mut run.report);
        Ok((input, extensions, run))
    }

    /// Prints the report of `run`, and returns the exit code if it has failed.
    pub(super) fn report<Kept>(&self, run: &Run<Kept>, format: Format) -> Result<Option<ExitCode>> {
        match format {
            Format::Text => output::to_stderr(|to| run.report.write(format, to)),
            Format::Json | Format::Github => output::to_stdout(|to| run.report.write(format, to))?,
        }
        let shown = Report {
            diagnostics: run.report.distinct(),
        };
        let shown = if format == Format::Text {
            &shown
        } else {
            &run.report
        };
        let (errors, warnings) = (shown.count(Severity::Error), shown.count(Severity::Warning));
        let totals = [(errors, "error"), (warnings, "warning")].into_iter();
        let totals = totals
            .filter(|(count, _)| *count > 0)
            .map(|(count, noun)| counted(count, noun));
        let totals = totals.collect::<Vec<_>>().join(" and ");
        let (code, verdict) = match (run.was_readable, errors) {
            (false, _) => (
                USAGE,
                format!("nothing was checked, because reading the input gave {totals}"),
            ),
            (true, 1..) => (FOUND_ERRORS, format!("found {totals}")),
            (true, 0) if self.warnings.deny(&run.report) => (
                FOUND_ERRORS,
                format!("found {totals}, and --deny-warnings is set"),
            ),
            (true, 0) => return Ok(None),
        };
        Ok(Some(output::fail(code, &verdict)))
    }
}

impl Remotes {
    pub(super) fn connect(&self) -> Result<BTreeMap<String, Remote>> {
        let authorities = self
            .extension_ca
            .iter()
            .map(|file| tls::read_certificates(file));
        let authorities = authorities.collect::<Result<Vec<_>>>()?.concat();
        let mut remotes = BTreeMap::new();
        for endpoint in &self.extensions {
            let name = &endpoint.name;
            let earlier =
                remotes.insert(name.clone(), Remote::new(endpoint.clone(), &authorities)?);
            ensure!(earlier.is_none(), "--extension {name} is given twice");
        }
        Ok(remotes)
    }
}

/// Starts a spinner that shows only on a terminal, and is erased when it ends.
pub(super) fn spinner() -> Result<ProgressBar> {
    let style = ProgressStyle::with_template("{spinner} {msg} ({elapsed})")?;
    let spinner = ProgressBar::new_spinner()
        .with_style(style)
        .with_finish(ProgressFinish::AndClear);
    spinner.enable_steady_tick(Duration::from_millis(100));
    Ok(spinner)
}

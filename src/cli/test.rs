//! `topopatch test`.

use std::fs;
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;

use anyhow::{Context, Result, bail};

use super::{FOUND_ERRORS, check, output};
use crate::analysis::golden::{self, Results, Suites, Tools, junit, text};
use crate::engine::hooks::Extension;
use crate::input::report::Format;

/// Run golden tests: compare what each Cluster renders with its expected files
///
/// A case is a file that holds a Cluster. Its expected results are in the same folder:
///
///   FILE.expected-objects    all of the rendered objects
///   FILE.expected-findings   the errors and warnings
///   FILE.expected-fields     a few fields, instead of all of the objects
///   FILE.expected-verdicts   what diff reports for the change from FILE.before
///
/// All cases in a folder share the folder's other manifests, and the inputs that the folder's
/// topopatch-test.toml lists:
///
///   files = ["../classes/small"]   # as -f
///   crds = ["../crds"]             # as --crds
///   env-files = ["test.env"]       # as --env-file
///   env = { REGION = "north" }     # in place of the environment
#[derive(clap::Args)]
#[command(verbatim_doc_comment)]
#[expect(clippy::doc_link_with_quotes, reason = "the help shows TOML")]
#[command(
    after_help = "Examples:\n  topopatch test tests/ --update\n  topopatch test --junit report.xml"
)]
pub(super) struct Args {
    /// One case, or a folder that is searched recursively for cases
    #[arg(value_name = "DIR", default_value = ".", value_hint = clap::ValueHint::AnyPath)]
    path: PathBuf,

    /// Rewrite the expected files that differ, and remove those whose case no longer exists
    #[arg(long)]
    update: bool,

    /// Also write the results to this file, as JUnit XML
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,

    #[command(flatten)]
    remotes: check::Remotes,
}

pub(super) fn run(args: &Args, extension: &Arc<Extension>) -> Result<ExitCode> {
    // As in `--junit cluster.yaml`, from someone who takes the flag for a switch.
    if let Some(file) = args.junit.as_ref().filter(|file| golden::is_input(file)) {
        bail!(
            "--junit would overwrite {}; name a separate file for the report, such as junit.xml",
            file.display()
        );
    }
    let progress = check::spinner()?.with_message("Testing");
    let suites = match Suites::find(&args.path)? {
        Ok(suites) => suites,
        Err(report) => {
            drop(progress);
            output::to_stderr(|to| report.write(Format::Text, to));
            bail!("nothing was tested, because the input cannot be read");
        }
    };
    let remotes = &|| args.remotes.connect();
    let results = suites.run(&Tools { extension, remotes }, args.update)?;
    drop(progress);

    output::to_stdout_styled(|to| text::write(&results, to))?;
    if let Some(file) = &args.junit {
        let xml = junit::to_xml(&results)?;
        let folder = file.parent().map_or(Ok(()), fs::create_dir_all);
        let written = folder.and_then(|()| fs::write(file, xml));
        written.with_context(|| format!("cannot write {}", file.display()))?;
    }
    if !results.iter().any(Results::have_failed) {
        return Ok(ExitCode::SUCCESS);
    }
    let verdict = if args.update {
        "not every case could be updated"
    } else {
        "not every case passed; if the results are right, accept them with --update"
    };
    Ok(output::fail(FOUND_ERRORS, verdict))
}

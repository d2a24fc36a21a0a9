//! `topopatch validate`.

use std::io::{self, IsTerminal, Write};
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;

use anyhow::Result;

use super::check::Purpose;
use super::{check, output};
use crate::base::finding::counted;
use crate::engine::hooks::Extension;
use crate::input::report::Format;

/// Check Clusters and ClusterClasses, and print only what is wrong
///
/// Runs the same checks as `render`. You can check a ClusterClass without a Cluster.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  topopatch validate -f classes/ -f clusters/ --output github")]
pub(super) struct Args {
    #[command(flatten)]
    check: check::Args,

    /// The same Clusters or their ClusterClasses before the change. Changes that would break a
    /// running Cluster are then errors
    #[arg(long, value_name = "PATH", num_args = 1.., value_hint = clap::ValueHint::AnyPath)]
    previous: Vec<PathBuf>,

    /// How to print the findings
    #[arg(short, long, value_name = "FORMAT", default_value = "text")]
    output: Format,
}

pub(super) fn run(args: &Args, extension: &Arc<Extension>) -> Result<ExitCode> {
    let (.., run) = args
        .check
        .run(extension, Purpose::Check, &args.previous, drop)?;
    if let Some(failure) = args.check.report(&run, args.output)? {
        return Ok(failure);
    }
    // A script wants silence, while a person wants to know that the right files were read.
    if io::stderr().is_terminal() {
        let checked = match run.clusters.len() {
            0 => "the classes; the input holds no Cluster".to_owned(),
            count => counted(count, "Cluster"),
        };
        output::to_stderr(|to| writeln!(to, "No errors in {checked}"));
    }
    Ok(ExitCode::SUCCESS)
}

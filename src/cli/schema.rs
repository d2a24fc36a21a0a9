//! `topopatch schema`.

use std::io::Write;
use std::process::ExitCode;

use anyhow::Result;
use clap::builder::PossibleValuesParser;

use super::output;
use crate::hooks::Extension;
use crate::offline::editor_schema;
use crate::providers;

/// Print a JSON Schema with which an editor completes and checks a Cluster
///
/// Save it, and start the Cluster's file with `# yaml-language-server: $schema=PATH`.
#[derive(clap::Args)]
pub(super) struct Args {
    /// The provider whose handlers the ClusterClass names
    #[arg(value_parser = PossibleValuesParser::new(providers::all().iter().map(|p| p.name)))]
    provider: String,
}

pub(super) fn run(args: &Args) -> Result<ExitCode> {
    let extension = Extension::new()?;
    let mut engines = extension
        .engines()
        .iter()
        .filter(|e| e.provider().name == args.provider);
    output::to_stdout(|to| {
        engines.try_for_each(|engine| writeln!(to, "{:#}", editor_schema(engine)))
    })?;
    Ok(ExitCode::SUCCESS)
}

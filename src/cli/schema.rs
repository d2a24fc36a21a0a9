//! `topopatch schema`.

use std::collections::BTreeSet;
use std::io::Write;
use std::process::ExitCode;

use anyhow::{Result, bail};

use super::output;
use crate::analysis::render::editor_schema;
use crate::engine::hooks::Extension;

/// Print a JSON Schema with which an editor completes and checks a Cluster
///
/// Save it, and start the Cluster's file with `# yaml-language-server: $schema=PATH`.
#[derive(clap::Args)]
pub(super) struct Args {
    /// The provider whose handlers the ClusterClass names: nutanix, eks, aws, docker or generic
    provider: String,
}

pub(super) fn run(args: &Args, extension: &Extension) -> Result<ExitCode> {
    let Some(engine) = extension.engine_of(&args.provider) else {
        let names = extension.engines().iter().map(|e| e.provider().name);
        let names = Vec::from_iter(names.collect::<BTreeSet<_>>()).join(", ");
        bail!(
            "there is no provider {:?}: choose from {names}",
            args.provider
        );
    };
    output::to_stdout(|to| writeln!(to, "{:#}", editor_schema(engine)))?;
    Ok(ExitCode::SUCCESS)
}

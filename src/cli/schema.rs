//! `topopatch schema`.

use std::collections::BTreeSet;
use std::io::Write;
use std::process::ExitCode;

use anyhow::{Result, bail, ensure};

use super::output;
use crate::analysis::render::{Paths, editor_schema};
use crate::capi::Object;
use crate::engine::hooks::Extension;
use crate::input::report::Format;

/// Print a JSON Schema that lets an editor complete and check a Cluster
///
/// Save the schema to a file, and start the Cluster's manifest with `# yaml-language-server:
/// $schema=PATH`.
#[derive(clap::Args)]
#[command(
    override_usage = "topopatch schema <PROVIDER>\n       topopatch schema -f <PATH>...",
    mut_arg("files", |files| files
        .required(false)
        .help("A ClusterClass, whose own variables are added to the schema"))
)]
pub(super) struct Args {
    /// The provider whose handlers the ClusterClass names: nutanix, eks, aws, docker or generic
    #[arg(required_unless_present = "files", conflicts_with = "files")]
    provider: Option<String>,

    #[command(flatten)]
    paths: Paths,
}

pub(super) fn run(args: &Args, extension: &Extension) -> Result<ExitCode> {
    let schema = if let Some(provider) = &args.provider {
        let Some(engine) = extension.engine_of(provider) else {
            let names = extension.engines().iter().map(|e| e.provider().name);
            let names = Vec::from_iter(names.collect::<BTreeSet<_>>()).join(", ");
            bail!("there is no provider {provider:?}: choose from {names}");
        };
        editor_schema(&[engine], &[])
    } else {
        let input = args.paths.read(&[]).parse();
        if let Some(report) = input.faults() {
            output::to_stderr(|to| report.write(Format::Text, to));
            bail!("the input cannot be read");
        }
        let objects = input.objects().iter();
        let classes: Vec<_> = objects
            .filter(|object| Object(object).is_core("ClusterClass"))
            .collect();
        ensure!(!classes.is_empty(), "the input holds no ClusterClass");
        let engines = classes
            .iter()
            .filter_map(|class| extension.engine_of_class(class));
        editor_schema(&engines.collect::<Vec<_>>(), &classes)
    };
    output::to_stdout(|to| writeln!(to, "{schema:#}"))?;
    Ok(ExitCode::SUCCESS)
}

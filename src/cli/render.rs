//! `topopatch render`.

use std::convert::identity;
use std::io::{self, Write};
use std::process::ExitCode;
use std::sync::Arc;

use anyhow::Result;
use rayon::prelude::*;
use serde_json::{Value, json};

use super::check::Purpose;
use super::{check, output};
use crate::base::yaml;
use crate::engine::hooks::Extension;
use crate::input::report;

/// Print the objects that Cluster API would create for each Cluster
///
/// The input must hold the Clusters, their ClusterClasses and the classes' templates. No management
/// cluster is needed. Findings go to stderr. If there is an error, no object is printed.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  topopatch render --env -f clusterclass.yaml -f cluster.yaml")]
pub(super) struct Args {
    #[command(flatten)]
    check: check::Args,

    /// How to print the objects
    #[arg(short, long, value_name = "FORMAT", default_value = "yaml")]
    output: Format,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    /// One document for each object
    Yaml,
    /// One List, as kubectl prints it
    Json,
}

pub(super) fn run(args: &Args, extension: &Arc<Extension>) -> Result<ExitCode> {
    match args.output {
        Format::Yaml => {
            let documents = |objects: Vec<Value>| -> Result<String, _> {
                objects.par_iter().map(yaml::to_document).collect()
            };
            print(args, extension, documents, |texts, to| {
                (texts.into_iter())
                    .try_for_each(|text| to.write_all(text.map_err(io::Error::other)?.as_bytes()))
            })
        }
        Format::Json => print(args, extension, identity, |clusters, to| {
            let list = [
                ("apiVersion", json!("v1")),
                ("kind", json!("List")),
                ("items", clusters.into_iter().flatten().collect()),
            ];
            writeln!(to, "{:#}", Value::from_iter(list))
        }),
    }
}

/// Prints each Cluster's objects as `keep` formats them, unless the run has failed.
fn print<Kept: Send>(
    args: &Args,
    extension: &Arc<Extension>,
    keep: impl Fn(Vec<Value>) -> Kept + Sync,
    write: impl FnOnce(Vec<Kept>, &mut dyn Write) -> io::Result<()>,
) -> Result<ExitCode> {
    let (.., run) = (args.check).run(extension, Purpose::Show, &[], |r| keep(r.objects))?;
    if let Some(failure) = args.check.report(&run, report::Format::Text)? {
        return Ok(failure);
    }
    output::to_stdout(|to| write(run.clusters, to))?;
    Ok(ExitCode::SUCCESS)
}

//! `topopatch pin`.

mod print;

use std::io::{self, Write as _};
use std::process::ExitCode;
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use k8s_openapi::jiff::Timestamp;
use serde_json::{Value, json};

use super::output::fail;
use super::{FOUND_ERRORS, USAGE, check, live, output};
use crate::analysis::fleet::{self, Pinned};
use crate::analysis::rollout::approval::{MAY_NEED_APPROVAL, NOT_APPROVED};
use crate::analysis::rollout::pin::{Occasion, Plan, annotated};
use crate::base::finding::counted;
use crate::base::json::text;
use crate::base::yaml;
use crate::clients::kubernetes::api::ApiServer;
use crate::clients::kubernetes::failure::Conflict;
use crate::engine::hooks::Extension;
use crate::input::report;
use crate::resources::plan::Write;

/// How often to try a write. Conflicts are common, because Cluster API often updates a Cluster's
/// status.
const ATTEMPTS: usize = 5;

/// Pin machines, so that you can apply a change without replacing them
///
/// Takes the states before and after a change, as `diff` does. Computes a pin for each control
/// plane and MachineDeployment that the change would roll out. A pin keeps the current
/// configuration until you release the pin or upgrade the Cluster. Store the pins first, and then
/// apply the change. Exits with 1 if a rollout cannot be held back.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  topopatch pin --from-cluster --to clusterclass.yaml
  topopatch pin --from-cluster --to cluster.yaml --write
  topopatch pin -f cluster.yaml --from old/class.yaml --to class.yaml --output yaml",
mut_group("live", |group| group.conflicts_with_all(["from", "git"])),
mut_arg("namespace", |flag| flag.conflicts_with_all(["from", "git"])))]
pub(super) struct Args {
    #[command(flatten)]
    paths: fleet::Paths,

    #[command(flatten)]
    remotes: check::Remotes,

    /// What to print
    #[arg(short, long, value_name = "FORMAT", default_value = "text")]
    output: Format,

    /// The reason for the pins, which `rollout status` shows [default: the object that is edited]
    #[arg(long, value_name = "TEXT")]
    reason: Option<String>,

    /// Read the state before the change from a management cluster, including the Secrets that its
    /// Clusters reference
    #[arg(long, help_heading = live::HEADING)]
    from_cluster: bool,

    /// Store the pins on the Clusters. This does not apply the change itself
    #[arg(long, requires = "from_cluster", help_heading = live::HEADING)]
    write: bool,

    #[command(flatten)]
    cluster: live::Args,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Format {
    /// A report of what the pins hold back, what changes at once, and what no pin can hold back
    Text,
    /// The manifests of the Clusters that get a pin. The report goes to stderr
    Yaml,
}

pub(super) fn run(args: &Args, extension: &Arc<Extension>) -> Result<ExitCode> {
    ensure!(
        !args.paths.reads_stdin_twice(),
        "only one flag can read standard input"
    );
    let remotes = || anyhow::Ok([args.remotes.connect()?, args.remotes.connect()?]);
    let mut sources = args.paths.read();
    if let Some(given) = sources.objects().filter(|_| args.from_cluster) {
        let mut objects = args.cluster.read(given)?;
        let read = async {
            fleet::secrets(
                &args.cluster.connection.connect()?,
                objects.iter().chain(given),
            )
            .await
        };
        objects.extend(
            live::block_on(read).context("cannot read the Secrets that the Clusters name")?,
        );
        sources.set_fetched(objects, args.cluster.namespace.as_deref());
    }
    let progress = check::spinner()?.with_message("Working out the pins");
    let mut preview = fleet::run(&sources, extension, remotes()?);
    let occasion = Occasion {
        now: format!("{:.0}", Timestamp::now()),
        reason: args.reason.clone(),
    };
    let remotes = remotes()?;
    let clusters = (preview.fleet.as_ref())
        .map(|fleet| fleet::pins(&sources, fleet, extension, remotes, &occasion));
    drop(progress);

    // The pins are what takes the place of an approval.
    let diagnostics = &mut preview.report.diagnostics;
    diagnostics.retain(|found| ![&NOT_APPROVED, &MAY_NEED_APPROVAL].contains(&found.problem.code));
    output::to_stderr(|to| preview.report.write(report::Format::Text, to));
    let Some(clusters) = clusters else {
        return Ok(fail(USAGE, "nothing was compared"));
    };
    let plans = clusters
        .iter()
        .filter_map(|cluster| Some((cluster, cluster.plan.as_ref().ok()?)));
    let new: Vec<_> = plans
        .filter(|(_, plan)| !plan.annotations.is_empty())
        .collect();
    match args.output {
        Format::Text => output::to_stdout_styled(|to| print::write(&clusters, to))?,
        Format::Yaml => {
            output::to_stderr(|to| print::write(&clusters, to));
            output::to_stdout(|to| {
                new.iter().try_for_each(|(cluster, plan)| {
                    let document =
                        yaml::to_document(&annotated(&cluster.manifest, &plan.annotations));
                    to.write_all(document.map_err(io::Error::other)?.as_bytes())
                })
            })?;
        }
    }
    let mut unstored = 0;
    if args.write {
        unstored = live::block_on(store_all(&args.cluster, &new))?;
    } else if args.output == Format::Text && !new.is_empty() {
        let how = if args.from_cluster {
            "--write stores the pins"
        } else {
            "--output yaml prints the pinned Clusters"
        };
        output::to_stderr(|to| writeln!(to, "Nothing was written: {how}."));
    }
    let is_open = |cluster: &&Pinned| {
        !cluster
            .plan
            .as_ref()
            .is_ok_and(|plan| plan.not_held.is_empty())
    };
    Ok(match unstored + clusters.iter().filter(is_open).count() {
        0 => ExitCode::SUCCESS,
        count => fail(
            FOUND_ERRORS,
            &format!(
                "the pins cannot hold back the whole change in {}",
                counted(count, "Cluster")
            ),
        ),
    })
}

/// Returns the number of Clusters whose pins could not be stored.
async fn store_all(access: &live::Args, clusters: &[(&Pinned, &Plan)]) -> Result<usize> {
    let (server, mut failures) = (access.connection.connect()?, 0);
    for (cluster, plan) in clusters {
        if let Err(error) = store(&server, cluster, plan).await {
            let id = &cluster.id;
            fail(
                FOUND_ERRORS,
                &format!("{}/{}: {error:#}", id.namespace, id.name),
            );
            failures += 1;
        }
    }
    let stored = counted(clusters.len() - failures, "Cluster");
    output::to_stderr(|to| writeln!(to, "Stored the pins of {stored}."));
    Ok(failures)
}

async fn store(server: &ApiServer, cluster: &Pinned, plan: &Plan) -> Result<()> {
    let (id, mut attempt) = (&cluster.id, 0);
    let inputs = |cluster: &Value| {
        ["uid", "generation", "labels", "annotations"].map(|key| cluster["metadata"][key].clone())
    };
    loop {
        let version = text(&cluster.earlier["apiVersion"]);
        let stored = server
            .get(version, &id.kind, &id.namespace, &id.name)
            .await?;
        let Some(stored) = stored.filter(|stored| inputs(stored) == inputs(&cluster.earlier))
        else {
            bail!("the Cluster changed after it was read; run the command again");
        };
        let Some(write) = Write::patch(&stored, &json!({"annotations": plan.annotations})) else {
            return Ok(());
        };
        attempt += 1;
        match server.write(&write).await {
            Err(error) if error.is::<Conflict>() && attempt < ATTEMPTS => {}
            outcome => return outcome,
        }
    }
}

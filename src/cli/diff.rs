//! `topopatch diff`.

use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};

use super::output::fail;
use super::warnings::Warnings;
use super::{FOUND_ERRORS, USAGE, check, output};
use crate::analysis::diff::print::{self, Format};
use crate::analysis::diff::{Fleet, Part, Verdict};
use crate::analysis::fleet;
use crate::base::scalars::is_dns_label;
use crate::engine::hooks::Extension;
use crate::input::report;

/// Say what a change will do, and which machines it will replace
///
/// Renders both sides, and gives a verdict for the infrastructure cluster, the control plane, etcd
/// and each pool of each Cluster. Where the earlier side has live objects, those are compared.
/// Exits with 1 if a change is refused, or if --fail-on or --deny-warnings is met.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  topopatch diff -f clusterclass.yaml --from old/cluster.yaml --to cluster.yaml
  topopatch diff --from-cluster --to clusterclass.yaml --output markdown")]
pub(super) struct Args {
    #[command(flatten)]
    paths: fleet::Paths,

    #[command(flatten)]
    remotes: check::Remotes,

    /// How to print the verdicts
    #[arg(short, long, value_name = "FORMAT", default_value = "text")]
    output: Format,

    /// Exit with 1 on this too, and not only on a refusal
    #[arg(long, value_name = "WHAT", value_delimiter = ',')]
    fail_on: Vec<FailOn>,

    #[command(flatten)]
    warnings: Warnings,

    /// Read the state before from a management cluster. Nothing is written, and no Secret read
    #[arg(long, help_heading = CLUSTER)]
    from_cluster: bool,

    /// The kubeconfig [default: $KUBECONFIG, or ~/.kube/config]
    #[arg(long, value_name = "FILE", conflicts_with = "from", help_heading = CLUSTER)]
    kubeconfig: Option<PathBuf>,

    /// The kubeconfig's context [default: the current one]
    #[arg(long, value_name = "NAME", conflicts_with = "from", help_heading = CLUSTER)]
    context: Option<String>,

    /// Read only the Clusters of this namespace [default: all namespaces]
    #[arg(short, long, value_name = "NAME", conflicts_with = "from", help_heading = CLUSTER)]
    namespace: Option<String>,
}

const CLUSTER: &str = "Management cluster";

/// Each includes those before it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, clap::ValueEnum)]
enum FailOn {
    /// Machines are replaced, or may be, or a pool or a Cluster is deleted
    Roll,
    /// That, or the control plane or a pool gets fewer machines
    ScaleDown,
    /// Anything changes
    Change,
}

pub(super) fn run(args: &Args, extension: &Arc<Extension>) -> Result<ExitCode> {
    ensure!(
        !args.paths.reads_stdin_twice(),
        "only one flag can read standard input"
    );
    args.warnings.check(extension)?;
    let remotes = [args.remotes.connect()?, args.remotes.connect()?];
    let mut sources = args.paths.read();
    if let Some(given) = sources.objects().filter(|_| args.from_cluster) {
        let namespace = args.namespace.as_deref();
        ensure!(
            namespace.is_none_or(is_dns_label),
            "--namespace is not the name of a namespace"
        );
        let (kubeconfig, context) = (args.kubeconfig.as_deref(), args.context.as_deref());
        let snapshot = fleet::snapshot(kubeconfig, context, namespace, given);
        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .build()?;
        let objects = runtime.block_on(snapshot);
        sources.set_fetched(
            objects.context("cannot read the management cluster")?,
            namespace,
        );
    }
    if args.warnings.allow_crd_refusals() {
        sources.allow_crd_refusals();
    }
    let progress = check::spinner()?.with_message("Comparing");
    let mut preview = fleet::run(&sources, extension, remotes);
    args.warnings.sift(&mut preview.report);
    // The process is about to end, and one core alone would free the whole fleet.
    std::mem::forget(sources);
    drop(progress);

    output::to_stderr(|to| preview.report.write(report::Format::Text, to));
    let Some(fleet) = preview.fleet else {
        return Ok(fail(USAGE, "nothing was compared"));
    };
    output::to_stdout_styled(|to| print::write(&fleet, &preview.report, args.output, to))?;
    let denied = args.warnings.deny(&preview.report);
    let failure = failure(&fleet, args.fail_on.iter().copied().max())
        .or(denied.then_some("there are warnings, and --deny-warnings is set"));
    Ok(failure.map_or(ExitCode::SUCCESS, |reason| fail(FOUND_ERRORS, reason)))
}

fn failure(fleet: &Fleet, fail_on: Option<FailOn>) -> Option<&'static str> {
    match fail_on {
        _ if fleet.any(|verdict| verdict == Verdict::Refused) => Some("the change is refused"),
        Some(FailOn::Roll) if fleet.any(Verdict::rolls) => {
            Some("machines are replaced or deleted, and --fail-on roll is set")
        }
        Some(FailOn::ScaleDown)
            if fleet.any(Verdict::rolls) || fleet.parts().any(Part::shrinks) =>
        {
            Some("machines are removed or replaced, and --fail-on scale-down is set")
        }
        Some(FailOn::Change)
            if fleet.not_compared > 0 || fleet.any(|verdict| verdict != Verdict::Unchanged) =>
        {
            Some("something changes, and --fail-on change is set")
        }
        _ => None,
    }
}

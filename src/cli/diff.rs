//! `topopatch diff`.

use std::process::ExitCode;
use std::sync::Arc;

use anyhow::{Result, ensure};
use clap::ArgMatches;

use super::output::fail;
use super::warnings::Warnings;
use super::{FOUND_ERRORS, USAGE, check, live, output};
use crate::analysis::diff::print::{self, Format};
use crate::analysis::diff::{Fleet, Part, Verdict};
use crate::analysis::fleet;
use crate::analysis::rollout::approval::{NOT_APPROVED, PIN_COMES_LATE};
use crate::engine::hooks::Extension;
use crate::input::report;
use crate::input::repository::SOURCE_CHANGED;

/// Show what a change will do, and which machines it will replace
///
/// Renders each Cluster before and after the change, and reports what happens to its infrastructure
/// cluster, control plane, etcd and worker pools. If the state before includes live objects, the
/// result is compared with those objects. Exits with 1 if the change would be refused or lacks an
/// approval, or if --fail-on or --deny-warnings applies.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  topopatch diff --git origin/main clusters/ --fail-on roll --output markdown
  topopatch diff -f clusterclass.yaml --from old/cluster.yaml --to cluster.yaml
  topopatch diff --from-cluster --to clusterclass.yaml --output markdown",
mut_group("live", |group| group.conflicts_with_all(["from", "git"])),
mut_arg("namespace", |flag| flag.conflicts_with_all(["from", "git"])))]
pub(super) struct Args {
    #[command(flatten)]
    paths: fleet::Paths,

    #[command(flatten)]
    remotes: check::Remotes,

    /// How to print the report
    #[arg(short, long, value_name = "FORMAT", default_value = "text")]
    output: Format,

    /// Also exit with 1 if the change has this effect
    #[arg(long, value_name = "WHAT", value_delimiter = ',')]
    fail_on: Vec<FailOn>,

    #[command(flatten)]
    warnings: Warnings,

    /// Read the state before the change from a management cluster. This writes nothing, and reads
    /// no Secret
    #[arg(long, help_heading = live::HEADING)]
    from_cluster: bool,

    #[command(flatten)]
    cluster: live::Args,
}

/// Each value also covers the values above it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, clap::ValueEnum)]
enum FailOn {
    /// Machines are replaced, or may be, or a pool or a Cluster is deleted
    Roll,
    /// The same as roll, or the control plane or a pool is scaled down
    ScaleDown,
    /// Anything changes
    Change,
}

/// Refuses `--from A --env-file X --to B --env-file Y`, which reads as if each side had its own file.
/// Both sides would get both, and a change between the two would not show.
pub(super) fn check_order(matches: &ArgMatches) -> Result<()> {
    let [Some(from), Some(to)] = ["from", "to"].map(|id| matches.index_of(id)) else {
        return Ok(());
    };
    for (id, flag) in [("env_files", "env-file"), ("values", "values")] {
        let places: Vec<_> = matches.indices_of(id).into_iter().flatten().collect();
        let has_any = |places_of_side: std::ops::Range<usize>| {
            places.iter().any(|at| places_of_side.contains(at))
        };
        ensure!(
            !(has_any(from.min(to)..from.max(to)) && has_any(from.max(to)..usize::MAX)),
            "--{flag} applies both before and after the change, wherever you put it; for one side \
             only, use --from-{flag} or --to-{flag}"
        );
    }
    Ok(())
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
        let objects = args.cluster.read(given)?;
        sources.set_fetched(objects, args.cluster.namespace.as_deref());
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
        if args.output == Format::Markdown {
            output::to_stdout(|to| print::write_failure(&preview.report, to))?;
        }
        return Ok(fail(USAGE, "nothing was compared"));
    };
    output::to_stdout_styled(|to| print::write(&fleet, &preview.report, args.output, to))?;
    let has = |code| (preview.report.diagnostics.iter()).any(|found| found.problem.code == code);
    let is_unseen = has(&SOURCE_CHANGED) || has(&PIN_COMES_LATE);
    let denied = args.warnings.deny(&preview.report);
    let failure = failure(&fleet, args.fail_on.iter().copied().max())
        .or(has(&NOT_APPROVED)
            .then_some("the change needs an approval; add the annotation that the findings show"))
        .or((is_unseen && !args.fail_on.is_empty())
            .then_some("the change may replace machines, and --fail-on is set"))
        .or(denied.then_some("there are warnings, and --deny-warnings is set"));
    Ok(failure.map_or(ExitCode::SUCCESS, |reason| fail(FOUND_ERRORS, reason)))
}

fn failure(fleet: &Fleet, fail_on: Option<FailOn>) -> Option<&'static str> {
    match fail_on {
        _ if fleet.any(|verdict| verdict == Verdict::Refused) => {
            Some("the change would be refused")
        }
        Some(FailOn::Roll) if fleet.any(Verdict::rolls) => {
            Some("machines would be replaced or deleted, and --fail-on roll is set")
        }
        Some(FailOn::ScaleDown)
            if fleet.any(Verdict::rolls) || fleet.parts().any(Part::shrinks) =>
        {
            Some("machines would be removed or replaced, and --fail-on scale-down is set")
        }
        Some(FailOn::Change)
            if fleet.not_compared > 0 || fleet.any(|verdict| verdict != Verdict::Unchanged) =>
        {
            Some("something would change, and --fail-on change is set")
        }
        _ => None,
    }
}

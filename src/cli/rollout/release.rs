//! `topopatch rollout release` and `topopatch rollout approve`.

use std::collections::BTreeMap;
use std::io::Write as _;
use std::num::NonZero;
use std::process::ExitCode;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use itertools::Itertools;
use serde_json::Value;

use super::{Fleet, Selection, name};
use crate::analysis::diff::PartId;
use crate::analysis::rollout::release::RELEASING;
use crate::analysis::rollout::status::{State, Status};
use crate::analysis::rollout::window::{self, Window};
use crate::base::finding::{counted, first_few};
use crate::base::json::text;
use crate::base::scalars;
use crate::capi::Object;
use crate::cli::{FOUND_ERRORS, output};
use crate::clients::kubernetes::failure::Conflict;
use crate::engine::hooks::Extension;
use crate::engine::pins::{self, Pin};
use crate::resources::plan::Write;

const POLL: Duration = Duration::from_secs(2);
/// How often to try a write. Conflicts are common, because Cluster API often updates a Cluster's
/// status.
const ATTEMPTS: usize = 5;

/// Remove the pins that hold back a change, so that machines are replaced
///
/// Releases the Clusters in waves, and waits until the new machines of one wave are available
/// before it starts the next. Stops if a wave does not finish within --timeout. Run the command
/// again to resume.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  topopatch rollout release demo --pool md-0
  topopatch rollout release -l env=staging --at-once 2")]
pub(super) struct Args {
    #[command(flatten)]
    choice: Choice,

    /// How many Clusters to release in each wave
    #[arg(long, value_name = "N", default_value = "1")]
    at_once: NonZero<usize>,

    /// How long to wait for each wave
    #[arg(long, value_name = "DURATION", default_value = "1h")]
    timeout: scalars::Duration,

    /// Also remove the pins whose change has not been applied yet. Applying that change will then
    /// replace machines
    #[arg(long)]
    include_waiting: bool,
}

/// Approve pins, so that the controller releases them in each Cluster's maintenance window
#[derive(clap::Args)]
#[command(after_help = "Example:\n  topopatch rollout approve -l env=production")]
pub(super) struct ApproveArgs {
    #[command(flatten)]
    choice: Choice,
}

#[derive(clap::Args)]
struct Choice {
    #[command(flatten)]
    selection: Selection,

    /// Select every Cluster that has a pin
    #[arg(long, required_unless_present_any = ["clusters", "selector"], conflicts_with_all = ["clusters", "selector"])]
    all: bool,

    /// Select only the pins of the control plane. This can be combined with --pool
    #[arg(long)]
    control_plane: bool,

    /// Select only the pins of the MachineDeployments that have these names in the topology. This
    /// can be combined with --control-plane
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    pool: Vec<String>,
}

impl Choice {
    fn includes(&self, pin: &Pin) -> bool {
        let is_named = pin
            .pool
            .as_ref()
            .map_or(self.control_plane, |pool| self.pool.contains(pool));
        is_named || (self.pool.is_empty() && !self.control_plane)
    }

    /// The chosen Clusters that have pins, or are being released.
    async fn read<'a>(&self, extension: &'a Arc<Extension>) -> Result<(Fleet<'a>, Vec<Status>)> {
        let (fleet, mut clusters) = self.selection.read(extension).await?;
        clusters.retain(|cluster| {
            [pins::ANNOTATION, RELEASING]
                .iter()
                .any(|key| Object(cluster).annotation(key).is_some())
        });
        let statuses: Vec<_> = fleet.statuses(clusters).await.into_iter().try_collect()?;
        for pool in self.pool.iter().filter(|_| !statuses.is_empty()) {
            let mut parts = statuses.iter().flat_map(|status| status.parts.keys());
            ensure!(
                parts.any(|part| part.name.as_ref() == Some(pool)),
                "no pinned Cluster has a MachineDeployment {pool}"
            );
        }
        Ok((fleet, statuses))
    }
}

pub(super) async fn run(args: &Args, extension: &Arc<Extension>) -> Result<ExitCode> {
    let timeout = u64::try_from(args.timeout.nanoseconds()).context("--timeout is negative")?;
    let (fleet, statuses) = args.choice.read(extension).await?;
    let chosen = |pin: &Pin, state: State| {
        args.choice.includes(pin)
            && (state.may_hold() || (args.include_waiting && state == State::Waiting))
    };
    let has_chosen = |status: &&Status| status.pins.iter().any(|(pin, state)| chosen(pin, *state));
    let due: Vec<_> = statuses.iter().filter(has_chosen).collect();
    let paused = due
        .iter()
        .filter(|status| status.is_paused())
        .map(|status| name(&status.cluster));
    if let Some(paused) = first_few(paused.collect_vec().into_iter()) {
        bail!(
            "a paused Cluster cannot roll out; unpause these Clusters or leave them out: {paused}"
        );
    }
    if !args.include_waiting {
        check_waiting(args, &statuses, chosen)?;
    }
    let begun: Vec<_> = statuses
        .iter()
        .filter(|status| status.is_releasing())
        .collect();
    let waves = [(false, &begun[..])]
        .into_iter()
        .chain(due.chunks(args.at_once.get()).map(|wave| (true, wave)));
    let mut done = 0;
    for (is_new, wave) in waves {
        for status in wave {
            let cluster = name(&status.cluster);
            if !is_new {
                say(&format!("{cluster}: resuming its release"))?;
                continue;
            }
            let parts = status
                .pins
                .iter()
                .filter(|(pin, state)| chosen(pin, *state));
            let parts = parts
                .map(|(pin, _)| PartId::from(pin.owner()))
                .unique_by(ToString::to_string)
                .join(", ");
            fleet
                .update(&status.cluster, |status| {
                    ensure!(
                        !status.is_paused(),
                        "{cluster} has been paused, so it cannot roll out"
                    );
                    status.release(chosen)
                })
                .await?;
            done += 1;
            say(&format!(
                "{cluster}: released {parts} ({done} of {})",
                due.len()
            ))?;
        }
        if let Some(stuck) = fleet.wait_for(wave, Duration::from_nanos(timeout)).await? {
            let left = counted(due.len() - done, "Cluster");
            let reason = format!(
                "stopped, because {stuck} did not finish within {}. Still pinned: {left}. Run the command again to resume",
                args.timeout
            );
            return Ok(output::fail(FOUND_ERRORS, &reason));
        }
    }
    say(&match (done, begun.len()) {
        (0, 0) => "No pin holds a change back.".to_owned(),
        (0, _) => "Every release has finished.".to_owned(),
        _ => format!("Released {}.", counted(done, "Cluster")),
    })?;
    Ok(ExitCode::SUCCESS)
}

/// Refuses a release that would remove a pin whose change has not been applied yet, and says how many
/// such pins stay.
fn check_waiting(
    args: &Args,
    statuses: &[Status],
    chosen: impl Fn(&Pin, State) -> bool,
) -> Result<()> {
    let (mut left, mut lost) = (0, Vec::new());
    for status in statuses {
        let waiting = status
            .pins
            .iter()
            .filter(|(pin, state)| *state == State::Waiting && args.choice.includes(pin));
        for (pin, _) in waiting {
            if status
                .pins
                .iter()
                .any(|(other, state)| other.pool == pin.pool && chosen(other, *state))
            {
                lost.push(format!("{} of {}", pin.owner(), name(&status.cluster)));
            } else {
                left += 1;
            }
        }
    }
    if let Some(lost) = first_few(lost.iter()) {
        bail!(
            "a release would also remove the pins of {lost} for another change that has not been \
             applied yet; pass --include-waiting, and then pin that change again"
        );
    }
    if left > 0 {
        say(&format!(
            "Leaving {} whose change has not been applied yet; pass --include-waiting to remove \
             those too.",
            counted(left, "pin")
        ))?;
    }
    Ok(())
}

pub(super) async fn approve(args: &ApproveArgs, extension: &Arc<Extension>) -> Result<ExitCode> {
    let (fleet, statuses) = args.choice.read(extension).await?;
    let chosen = |pin: &Pin, state| args.choice.includes(pin) && state != State::Lapsed;
    let has_chosen = |status: &&Status| status.pins.iter().any(|(pin, state)| chosen(pin, *state));
    let due: Vec<_> = statuses.iter().filter(has_chosen).collect();
    for status in &due {
        let cluster = name(&status.cluster);
        match Window::of(&status.cluster) {
            None => bail!(
                "{cluster} has no annotation {}, so nothing was approved",
                window::ANNOTATION
            ),
            Some(Err(fault)) => bail!(
                "in {cluster}, the annotation {} {fault}",
                window::ANNOTATION
            ),
            Some(Ok(_)) => {}
        }
        ensure!(
            status
                .pins
                .iter()
                .all(|(_, state)| *state != State::Unknown),
            "the controller cannot render the ClusterClass of {cluster}, so it would never \
             release the pins; use `topopatch rollout release` instead"
        );
    }
    for status in &due {
        fleet
            .update(&status.cluster, |status| Ok(status.approve(chosen)))
            .await?;
    }
    say(&format!(
        "Approved the pins of {}.",
        counted(due.len(), "Cluster")
    ))?;
    Ok(ExitCode::SUCCESS)
}

impl Fleet<'_> {
    /// Returns the current status of a Cluster, or `None` if it is deleted or being deleted.
    async fn refresh(&self, cluster: &Value) -> Result<Option<Status>> {
        let (object, version) = (Object(cluster), text(&cluster["apiVersion"]));
        let stored = self
            .server
            .get(version, object.kind(), object.namespace(), object.name())
            .await?;
        let stored = stored.filter(|stored| !Object(stored).is_deleting());
        self.statuses(Vec::from_iter(stored))
            .await
            .pop()
            .transpose()
    }

    /// Calls `plan` with the Cluster's current status, and makes the write that it returns.
    async fn update(
        &self,
        cluster: &Value,
        plan: impl Fn(&Status) -> Result<Option<Write>>,
    ) -> Result<()> {
        let mut attempt = 0;
        loop {
            let status = self.refresh(cluster).await?;
            let Some(write) = status.as_ref().map(&plan).transpose()?.flatten() else {
                return Ok(());
            };
            attempt += 1;
            match self.server.write(&write).await {
                Err(error) if error.is::<Conflict>() && attempt < ATTEMPTS => {}
                outcome => return outcome.with_context(|| name(cluster)),
            }
        }
    }

    /// Prints the progress of a wave until it finishes. Returns the Clusters that did not finish in
    /// time.
    async fn wait_for(&self, wave: &[&Status], timeout: Duration) -> Result<Option<String>> {
        let start = Instant::now();
        let open = wave
            .iter()
            .map(|status| (name(&status.cluster), (&status.cluster, String::new())));
        let mut open: BTreeMap<_, _> = open.collect();
        while !open.is_empty() {
            for (name, (cluster, shown)) in std::mem::take(&mut open) {
                // An API server that restarts must not end a release that takes hours.
                let progress = match self.refresh(cluster).await {
                    Ok(status) => {
                        let unfinished = status.iter().flat_map(Status::unfinished);
                        unfinished
                            .map(|(part, progress)| format!("{part}: {progress}"))
                            .join("; ")
                    }
                    Err(error) => format!("{error:#}"),
                };
                if progress.is_empty() {
                    self.update(cluster, Status::tidy).await?;
                    say(&format!("{name}: finished"))?;
                    continue;
                }
                if progress != shown {
                    say(&format!("{name}: {progress}"))?;
                }
                open.insert(name, (cluster, progress));
            }
            if start.elapsed() >= timeout {
                break;
            } else if !open.is_empty() {
                tokio::time::sleep(POLL).await;
            }
        }
        Ok(first_few(open.keys()))
    }
}

fn say(line: &str) -> Result<()> {
    output::to_stdout(|to| writeln!(to, "{line}"))
}

//! `topopatch rollout status`.

use std::collections::BTreeSet;
use std::io::Write;
use std::process::ExitCode;
use std::sync::Arc;

use anyhow::Result;
use itertools::Itertools;
use serde::Serialize;
use serde_json::{Value, json};

use super::{Selection, name};
use crate::analysis::diff::PartId;
use crate::analysis::diff::print::write_table;
use crate::analysis::rollout::release::RELEASING;
use crate::analysis::rollout::status::{State, Status};
use crate::analysis::rollout::window::{self, Window};
use crate::base::finding::counted;
use crate::capi::Object;
use crate::cli::{FOUND_ERRORS, check, output};
use crate::engine::hooks::Extension;
use crate::engine::pins;

/// List each pin with its state, reason and age, and the rollouts that are in progress
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  topopatch rollout status\n  topopatch rollout status -l env=production --output json"
)]
pub(super) struct Args {
    #[command(flatten)]
    selection: Selection,

    /// How to print the status
    #[arg(short, long, value_name = "FORMAT", default_value = "text")]
    output: Format,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    /// A table
    Text,
    /// One JSON object
    Json,
}

/// One pin, or one part that is rolling.
#[derive(Serialize)]
struct Row {
    cluster: String,
    part: String,
    state: &'static str,
    machines: Option<u64>,
    since: Option<String>,
    reason: String,
    /// Whether the controller may release the pin in the Cluster's maintenance window.
    approved: bool,
    window: Option<String>,
}

pub(super) async fn run(args: &Args, extension: &Arc<Extension>) -> Result<ExitCode> {
    let progress = check::spinner()?.with_message("Reading the Clusters");
    let (fleet, mut clusters) = args.selection.read(extension).await?;
    let count = clusters.len();
    clusters.retain(is_of_interest);
    let (statuses, errors): (Vec<_>, Vec<_>) = fleet
        .statuses(clusters)
        .await
        .into_iter()
        .partition_result();
    drop(progress);
    let rows: Vec<_> = statuses.iter().flat_map(rows).collect();
    let mut errors: Vec<_> = errors.iter().map(|error| format!("{error:#}")).collect();
    errors.extend(statuses.iter().filter_map(|status| {
        let fault = Window::of(&status.cluster)?.err()?;
        Some(format!(
            "{}: its annotation {} {fault}",
            name(&status.cluster),
            window::ANNOTATION
        ))
    }));
    match args.output {
        Format::Json => {
            output::to_stdout(|to| writeln!(to, "{:#}", json!({"parts": rows, "errors": errors})))?;
        }
        Format::Text => output::to_stdout_styled(|to| {
            if !rows.is_empty() {
                let headings =
                    ["CLUSTER", "PART", "STATE", "MACHINES", "SINCE", "REASON"].map(str::to_owned);
                write_table(
                    &[headings.into()]
                        .into_iter()
                        .chain(rows.iter().map(cells))
                        .collect_vec(),
                    to,
                )?;
            }
            let clusters = |state| {
                rows.iter()
                    .filter(|row| row.state == state)
                    .map(|row| &row.cluster)
                    .unique()
                    .count()
            };
            let (held, rolling) = (clusters(State::Held.name()), clusters(ROLLING));
            writeln!(
                to,
                "{}: {held} held, {rolling} rolling.",
                counted(count, "Cluster")
            )
        })?,
    }
    let codes = errors.iter().map(|error| output::fail(FOUND_ERRORS, error));
    Ok(codes.fold(ExitCode::SUCCESS, |_, code| code))
}

const ROLLING: &str = "rolling";

/// A Cluster that has no pin and reports no rollout needs no further request.
fn is_of_interest(cluster: &Value) -> bool {
    let object = Object(cluster);
    let newer = crate::base::json::items(&cluster["status"]["v1beta2"]["conditions"]).iter();
    let mut conditions = newer.chain([object.condition("RollingOut")]);
    [pins::ANNOTATION, RELEASING]
        .iter()
        .any(|key| object.annotation(key).is_some())
        || conditions.any(|found| found["type"] == "RollingOut" && found["status"] == "True")
}

fn rows(status: &Status) -> Vec<Row> {
    let row = |part: &PartId, state, reason| Row {
        cluster: name(&status.cluster),
        part: part.to_string(),
        state,
        machines: status.parts.get(part).map(|progress| progress.wanted),
        since: None,
        reason,
        approved: false,
        window: Object(&status.cluster)
            .annotation(window::ANNOTATION)
            .map(str::to_owned),
    };
    let pins = status.pins.iter().map(|(pin, state)| Row {
        since: Some(pin.since.clone()),
        approved: status.is_approved(pin),
        ..row(&pin.owner().into(), state.name(), pin.reason.clone())
    });
    let mut rows: Vec<_> = pins.collect();
    let released = status.unfinished();
    let known: BTreeSet<_> = released.iter().map(|(part, _)| *part).collect();
    let others = status
        .parts
        .iter()
        .filter(|(part, progress)| progress.is_rolling && !known.contains(part));
    let others = others
        .map(|(part, progress)| (part, progress.to_string()))
        .collect_vec();
    rows.extend(
        released
            .into_iter()
            .chain(others)
            .map(|(part, progress)| row(part, ROLLING, progress)),
    );
    rows
}

/// Formats a row for the table. The texts are untrusted, since anyone who may edit the Cluster can
/// set them.
fn cells(row: &Row) -> Vec<String> {
    let approval = match (row.approved, &row.window) {
        (true, Some(window)) => format!("; approved for {window}"),
        (true, None) => "; approved, but the Cluster has no maintenance window".to_owned(),
        (false, _) => String::new(),
    };
    let cells = [
        row.cluster.clone(),
        row.part.clone(),
        row.state.to_owned(),
        row.machines
            .map(|count| count.to_string())
            .unwrap_or_default(),
        row.since.clone().unwrap_or_default(),
        format!("{}{approval}", row.reason),
    ];
    cells.map(|cell| cell.replace(char::is_control, " ")).into()
}

//! Summarises what an edit does to the Clusters that it affects.

use super::Outcome;
use crate::analysis::diff::Total;
use crate::analysis::rollout::approval::{self, Edit, NOT_APPROVED};
use crate::analysis::rollout::impact::Impact;
use crate::base::finding::{counted, first_few};

/// One Cluster that an edit affects.
pub(super) struct Reached {
    /// As `NAMESPACE/NAME`.
    pub(super) name: String,
    pub(super) is_guarded: bool,
    pub(super) has_pins: bool,
    /// The edit's impact, or `None` if there was no time left to check this Cluster.
    pub(super) impact: Option<Impact>,
}

/// As in `replaces 84 machines`. `is_partial` says that there may be more.
pub(super) fn replaces(machines: Total, is_certain: bool, is_partial: bool) -> String {
    let verb = if is_certain {
        "replaces"
    } else {
        "may replace"
    };
    let count = counted(
        usize::try_from(machines.known).unwrap_or(usize::MAX),
        "machine",
    );
    match (machines.known, is_partial || machines.unknown > 0) {
        (0, true) => format!("{verb} machines"),
        (_, true) => format!("{verb} at least {count}"),
        (_, false) => format!("{verb} {count}"),
    }
}

pub(super) fn conclude(edit: &Edit, clusters: &[Reached]) -> Outcome {
    let broken = clusters.iter().filter_map(|cluster| match &cluster.impact {
        Some(Impact::Breaks(reason)) => Some((&cluster.name, reason)),
        _ => None,
    });
    let broken: Vec<_> = broken.collect();
    if let Some((first, reason)) = broken.first() {
        let count = counted(broken.len(), "Cluster");
        return Err(format!(
            "this edit would break {count}. In {first}: {reason}"
        ));
    }
    let warnings = warnings(clusters);
    let is_at_risk = |cluster: &&Reached| match cluster.impact {
        Some(Impact::Harmless) => false,
        // The creation of the template is judged in its turn, against the live objects.
        Some(Impact::Waits(_)) => !cluster.has_pins,
        _ => true,
    };
    let guarded = clusters
        .iter()
        .filter(|cluster| cluster.is_guarded)
        .filter(is_at_risk);
    let guarded = first_few(
        guarded
            .map(|cluster| &cluster.name)
            .collect::<Vec<_>>()
            .into_iter(),
    );
    match guarded.zip(edit.missing_approval()) {
        None => Ok(warnings),
        Some((guarded, needed)) => Err(format!(
            "[{}] {}. These Clusters are guarded: {guarded}. Run `topopatch pin` first, or {}",
            NOT_APPROVED.name,
            warnings.join("; "),
            approval::help(edit.new, &needed),
        )),
    }
}

fn warnings(clusters: &[Reached]) -> Vec<String> {
    let (mut all, mut are_certain, mut rolled, mut late) = (Total::default(), true, 0, 0);
    let mut unknown = Vec::new();
    for cluster in clusters {
        match &cluster.impact {
            Some(Impact::Rolls {
                machines,
                is_certain,
            }) => {
                all.known += machines.known;
                all.unknown += machines.unknown;
                are_certain &= is_certain;
                rolled += 1;
            }
            Some(Impact::Unknown(reason)) => unknown.push(reason.clone()),
            Some(Impact::Waits(field)) => unknown.push(missing_template(field)),
            Some(Impact::Harmless | Impact::Breaks(_)) => {}
            None => late += 1,
        }
    }
    let mut warnings = Vec::new();
    if rolled > 0 {
        let replaces = replaces(all, are_certain, late > 0);
        warnings.push(format!("this {replaces} in {}", counted(rolled, "Cluster")));
    }
    if let Some(reason) = unknown.first() {
        let count = counted(unknown.len(), "Cluster");
        warnings.push(format!(
            "topopatch cannot tell which machines this edit replaces in {count}: {reason}"
        ));
    }
    if late > 0 {
        let count = counted(late, "Cluster");
        warnings.push(format!(
            "topopatch ran out of time before it checked {count}; run `topopatch diff \
             --from-cluster` to check them all"
        ));
    }
    warnings
}

pub(super) fn missing_template(field: &str) -> String {
    format!("the template in {field} does not exist yet, or topopatch may not read it")
}

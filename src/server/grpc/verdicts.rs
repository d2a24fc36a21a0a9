//! Verdicts as messages.

use super::proto;
use crate::analysis::diff::{Change, Fleet, Part, PartKind, Total, Verdict};
use crate::input::files::mask_urls;

impl From<&Fleet> for proto::Comparison {
    fn from(fleet: &Fleet) -> Self {
        let total = Total::of(fleet.parts(), Verdict::Replaced);
        let clusters = fleet.clusters.iter().map(|entry| proto::ClusterVerdict {
            cluster: Some((&entry.id).into()),
            verdict: verdict(entry.gravest()),
            parts: entry.parts.iter().map(summary).collect(),
            group: entry.group as u64,
        });
        let groups = fleet.groups.iter().map(|members| {
            let first = members.first().and_then(|at| fleet.clusters.get(*at));
            let parts = first.into_iter().flat_map(|entry| &entry.parts);
            let changed = parts.filter(|part| part.verdict != Verdict::Unchanged);
            let parts = changed.map(|part| proto::Part {
                changes: part.changes.iter().map(change).collect(),
                ..summary(part)
            });
            let parts = parts.collect();
            proto::ChangeGroup { parts }
        });
        Self {
            machines_replaced: total.count(),
            uncounted_parts: total.unknown as u64,
            untouched_clusters: fleet.untouched as u64,
            clusters: clusters.collect(),
            groups: groups.collect(),
        }
    }
}

fn summary(part: &Part) -> proto::Part {
    let kind = match part.id.kind {
        PartKind::Cluster => proto::PartKind::Cluster,
        PartKind::Infrastructure => proto::PartKind::Infrastructure,
        PartKind::ControlPlane => proto::PartKind::ControlPlane,
        PartKind::Etcd => proto::PartKind::Etcd,
        PartKind::MachineDeployment => proto::PartKind::MachineDeployment,
        PartKind::MachinePool => proto::PartKind::MachinePool,
    };
    proto::Part {
        kind: kind.into(),
        name: part.id.name.clone().unwrap_or_default(),
        verdict: verdict(part.verdict),
        machines: part.machines,
        reasons: (part.reasons.iter()).map(|r| mask_urls(r).into()).collect(),
        changes: Vec::new(),
    }
}

fn change(change: &Change) -> proto::Change {
    let [old_value, new_value] = change.masked().map(|value| Some(value?.to_string()));
    let causes = change.causes.iter().map(|cause| {
        let line = cause.line.unwrap_or(0);
        proto::Cause {
            description: cause.description.clone(),
            location: (cause.file.clone()).map(|file| proto::Location::new(file, line, 0)),
        }
    });
    proto::Change {
        kind: change.kind.clone(),
        field: mask_urls(&change.field).into(),
        effect: verdict(change.effect),
        old_value,
        new_value,
        lines: change.lines().unwrap_or_default(),
        causes: causes.collect(),
    }
}

fn verdict(verdict: Verdict) -> i32 {
    let verdict = match verdict {
        Verdict::Unchanged => proto::Verdict::Unchanged,
        Verdict::Updated => proto::Verdict::Updated,
        Verdict::Scaled => proto::Verdict::Scaled,
        Verdict::Held => proto::Verdict::Held,
        Verdict::Created => proto::Verdict::Created,
        Verdict::ProviderDecides => proto::Verdict::ProviderDecides,
        Verdict::Replaced => proto::Verdict::Replaced,
        Verdict::Deleted => proto::Verdict::Deleted,
        Verdict::Refused => proto::Verdict::Refused,
    };
    verdict.into()
}

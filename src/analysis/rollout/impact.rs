//! What an edit does to one running Cluster, as far as admission needs to know.

use serde_json::Value;

use super::approval::replaces_machines;
use crate::analysis::classes::Classes;
use crate::analysis::diff::{Total, Verdict};
use crate::analysis::judge::{ClusterState, judge};
use crate::analysis::render::Registered;
use crate::base::finding::ObjectId;
use crate::base::json;
use crate::capi::labels::PAUSED;
use crate::clients::extension::UNKNOWN_EXTENSION;
use crate::simulator::{MISSING_TEMPLATE, Prepared, Random};

pub(crate) enum Impact {
    Harmless,
    /// Machines are replaced or deleted. If `is_certain` is false, they only may be.
    Rolls {
        machines: Total,
        is_certain: bool,
    },
    /// The Cluster could no longer be reconciled, or would be harmed, for this reason.
    Breaks(String),
    /// Nothing happens to the Cluster while this field of its class names a template that does not exist.
    Waits(String),
    /// The later state cannot be rendered here, for this reason.
    Unknown(String),
}

/// One class on one side of an edit, ready for its Clusters.
pub(crate) struct ReadyClass<'a> {
    classes: Classes<'a>,
    extensions: &'a Registered,
    prepared: Prepared<'a>,
}

impl<'a> ReadyClass<'a> {
    /// `objects` are the class of `cluster` and its templates.
    pub(crate) fn new(objects: &'a [Value], extensions: &'a Registered, cluster: &Value) -> Self {
        Self {
            classes: Classes::new(&[], objects, [cluster].into_iter()),
            extensions,
            prepared: Prepared::new(objects, &[], extensions).naming(Random::Distinct),
        }
    }
}

impl Impact {
    /// `live` are the Cluster's objects, or none.
    pub(crate) fn of(classes: &[ReadyClass; 2], clusters: [&Value; 2], live: &[Value]) -> Self {
        let clusters = clusters.map(unpaused);
        let rendered = [0, 1].map(|side| {
            let (class, cluster) = (&classes[side], &clusters[side]);
            let mut rendered = class.prepared.render_other(&ObjectId::of(cluster), cluster);
            class.extensions.add_made(&mut rendered);
            rendered
        });
        let [old, new] = [0, 1].map(|side| {
            let (class, cluster) = (&classes[side], &clusters[side]);
            ClusterState {
                general_findings: &class.prepared.findings,
                live: [live, &[]][side],
                prepared: Some(&class.prepared),
                ..ClusterState::new(
                    cluster,
                    class.classes.of(cluster),
                    &rendered[side],
                    class.extensions,
                )
            }
        });
        let error = |code| new.errors().find(|error| error.code == code);
        if let Some(unknown) = error(&UNKNOWN_EXTENSION) {
            return Self::Unknown(unknown.sentence());
        }
        if let Some(missing) = error(&MISSING_TEMPLATE) {
            return Self::Waits(missing.place.to_string());
        }
        let parts = judge(Some(&old), Some(&new)).parts;
        if let Some(part) = parts.iter().find(|part| part.verdict == Verdict::Refused) {
            let reason = part.reasons.first().cloned().unwrap_or_default();
            let was_sound = !old.rendered.objects.is_empty();
            return if was_sound {
                Self::Breaks(reason)
            } else {
                Self::Unknown(reason)
            };
        }
        let (mut machines, mut is_certain, mut rolls) = (Total::default(), true, false);
        for part in parts.iter().filter(|part| replaces_machines(part)) {
            machines.known += part.machines.unwrap_or(0);
            machines.unknown += usize::from(part.machines.is_none());
            is_certain &=
                part.verdict == Verdict::Deleted || part.changes.iter().any(|c| c.effect.rolls());
            rolls = true;
        }
        if rolls {
            Self::Rolls {
                machines,
                is_certain,
            }
        } else {
            Self::Harmless
        }
    }
}

/// Returns the Cluster without its pause. Unpausing is never refused, so an edit is checked for
/// what it will do afterwards.
fn unpaused(cluster: &Value) -> Value {
    let mut cluster = cluster.clone();
    json::take(&mut cluster, "spec.paused");
    json::retain(&mut cluster, "metadata.annotations", |key, _| key != PAUSED);
    cluster
}

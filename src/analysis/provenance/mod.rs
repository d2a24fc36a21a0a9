//! Who wrote each field of a Cluster's objects, and what it held before.
//!
//! The simulator keeps each state of each object, and [`replay`] splits a call to topopatch into
//! its generators. [`history`] compares each state with the one before, and [`probe`] finds the
//! variables behind a value.

mod cause;
mod controller;
mod history;
mod made;
mod probe;
mod replay;
#[cfg(test)]
mod tests;
mod written;

use std::collections::BTreeMap;

use rayon::prelude::*;
use serde_json::Value;

use crate::analysis::render::Registered;
use crate::base::finding::{FieldPath, ObjectId, Owner, Place, Segment};
use crate::capi::is_cluster;
use crate::engine::hooks::EXTENSION_NAME;
use crate::engine::pins::PIN_HOLDS;
use crate::simulator::journal::{Journal, Snapshot, Step, Timeline};
use crate::simulator::{self, Random, Rendered};
pub(crate) use cause::{Author, Cause, Input};
use history::{Change, History};
pub(crate) use history::{Edit, Entry, Field};
pub(crate) use probe::differences;
use replay::Replay;
use written::Written;

/// One Cluster's objects, with their authors.
#[derive(Debug)]
pub(crate) struct Blame {
    pub(crate) cluster: ObjectId,
    pub(crate) class: ObjectId,
    /// The objects, in the order in which `render` prints them.
    pub(crate) objects: Vec<Blamed>,
    /// Each patch of the class, and whether it wrote anything.
    pub(crate) patches: BTreeMap<String, bool>,
    /// Each generator for which the Cluster has a template, and whether it wrote anything.
    pub(crate) generators: BTreeMap<&'static str, bool>,
}

#[derive(Debug)]
pub(crate) struct Blamed {
    pub(crate) object: Value,
    pub(crate) owner: Owner,
    /// The object's fields, including those that a step removed.
    pub(crate) fields: Vec<Field>,
}

impl Blamed {
    /// Returns the distinct causes that last wrote or removed the fields at or below `path`.
    pub(crate) fn causes(&self, path: &FieldPath) -> Vec<&Cause> {
        let is_inside = |field: &&Field| field.path.segments().starts_with(path.segments());
        let mut causes = Vec::new();
        for field in self.fields.iter().filter(is_inside) {
            let last = field.history.last().map(|edit| &edit.cause);
            causes.extend(last.filter(|cause| !causes.contains(cause)));
        }
        causes
    }
}

/// Renders the `wanted` Clusters of `objects` again. One that has an error is left out.
pub(crate) fn record<'a>(
    objects: impl IntoIterator<Item = &'a Value>,
    crds: &[Value],
    extensions: &Registered,
    random: Random,
    wanted: impl Fn(&ObjectId) -> bool,
) -> Vec<Blame> {
    let is_needed = |object: &&Value| !is_cluster(object) || wanted(&ObjectId::of(object));
    let objects: Vec<_> = objects.into_iter().filter(is_needed).cloned().collect();
    let recorded = simulator::record(&objects, crds, extensions, random).into_par_iter();
    recorded
        .filter_map(|(rendered, journal)| blame(&objects, extensions, &rendered, &journal))
        .collect()
}

fn blame(
    input: &[Value],
    extensions: &Registered,
    rendered: &Rendered,
    journal: &Journal,
) -> Option<Blame> {
    let (cluster, others) = rendered.objects.split_first()?;
    let written = Written::new(input, journal, cluster);
    let mut patches: BTreeMap<_, _> = journal.patches.iter().map(|p| (p.clone(), false)).collect();
    let mut replays = BTreeMap::new();
    for snapshots in journal
        .timelines
        .iter()
        .flat_map(|timeline| timeline.snapshots.windows(2))
    {
        let [before, after] = snapshots else { continue };
        match &after.step {
            Step::Inline(write) => drop(patches.insert(write.patch.clone(), true)),
            Step::External { call, .. } => {
                *patches.entry(call.patch.clone()).or_default() |= before.object != after.object;
                let replay = || Replay::new(extensions, call, &rendered.cluster);
                replays.entry(call.patch.as_str()).or_insert_with(replay);
            }
            Step::Template | Step::Controller | Step::Stored => {}
        }
    }
    let mut generators = BTreeMap::new();
    for (name, wrote) in replays.values().flatten().flat_map(Replay::generators) {
        *generators.entry(name).or_default() |= wrote;
    }

    let is_pinned = |owner| {
        (rendered.findings.iter()).any(|f| *f.code == PIN_HOLDS && f.affects.contains(owner))
    };
    let mut objects = vec![of_cluster(cluster, &written)];
    objects.extend(
        others
            .iter()
            .zip(&journal.timelines)
            .map(|(object, timeline)| {
                let mut history = History::default();
                for snapshot in &timeline.snapshots {
                    if let (Step::External { call, item }, Some(source_template)) =
                        (&snapshot.step, &timeline.source_template)
                        && let Some(Some(replay)) = replays.get(call.patch.as_str())
                    {
                        replay.follow((call, *item), source_template, &written, &mut history);
                    }
                    // What our handler has done beyond its generators is a pin's work.
                    let is_pins = matches!(&snapshot.step, Step::External { call, .. }
                        if is_pinned(&timeline.owner) && call.handler.ends_with(&format!(".{EXTENSION_NAME}")));
                    history.advance(&snapshot.object, |change| {
                        let of_pin = || Cause::new(Author::Pin, None);
                        let found = cause(&written, timeline, snapshot, change);
                        found.map(|found| if is_pins { of_pin() } else { found })
                    });
                }
                Blamed {
                    object: object.clone(),
                    owner: timeline.owner.clone(),
                    fields: history.into_fields(),
                }
            }),
    );
    let ours = replays.values().flatten().next();
    objects.extend(made::blame(rendered, extensions, ours, &written)?);
    Some(Blame {
        cluster: rendered.cluster.clone(),
        class: journal.class.id.clone(),
        objects,
        patches,
        generators,
    })
}

fn cause(
    written: &Written,
    timeline: &Timeline,
    snapshot: &Snapshot,
    change: Change,
) -> Option<Cause> {
    let in_template = || {
        Some(
            timeline
                .source_template
                .as_ref()?
                .root
                .clone()
                .join(change.path.clone()),
        )
    };
    Some(match &snapshot.step {
        Step::Inline(write) => {
            let path = in_template()?;
            let below = path.segments().strip_prefix(write.target.segments());
            let below = below.filter(|_| change.value.is_some());
            let below = below.or(change.differs.then_some(&[]))?;
            written.inline(write, &timeline.owner, below)
        }
        _ if !change.differs => return None,
        Step::Template => {
            let (id, field) = (
                timeline.source_template.as_ref()?.id.clone(),
                in_template()?,
            );
            match written
                .template(&id)
                .and_then(|template| field.find(template))
            {
                Some(_) => {
                    let author = Author::Template(id.clone());
                    Cause::new(author, Some(Place::Object { id, field }))
                }
                None => Cause::new(Author::CrdDefault, None),
            }
        }
        Step::Controller => Cause::new(
            Author::Controller,
            controller::source(written, timeline, change),
        ),
        Step::External { call, .. } => Cause::new(
            Author::Extension(call.handler.clone()),
            Some(call.place.clone()),
        ),
        Step::Stored => Cause::new(Author::CrdDefault, None),
    })
}

fn of_cluster(cluster: &Value, written: &Written) -> Blamed {
    let mut history = History::default();
    history.advance(&written.cluster, |change| {
        let place = written.journal.cluster.place(change.path.clone());
        Some(Cause::new(Author::Cluster, Some(place)))
    });
    let variables = Segment::Key("variables".into());
    history.advance(cluster, |change| {
        let author = if change.path.segments().contains(&variables) {
            Author::SchemaDefault
        } else {
            Author::Controller
        };
        change.differs.then(|| Cause::new(author, None))
    });
    Blamed {
        object: cluster.clone(),
        owner: Owner::Cluster,
        fields: history.into_fields(),
    }
}

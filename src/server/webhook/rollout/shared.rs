//! An edit to a class, to one of its templates or to our ExtensionConfig.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use futures::{StreamExt, stream};
use rayon::prelude::*;
use serde_json::Value;
use tokio::time::{Instant, timeout_at};

use super::Outcome;
use super::tally::{self, Reached};
use crate::analysis::render::Registered;
use crate::analysis::rollout::approval::{self, Edit};
use crate::analysis::rollout::impact::{Impact, ReadyClass};
use crate::analysis::stored::Reader;
use crate::capi::kind::Kind;
use crate::capi::reader::{Labels, Live};
use crate::capi::{Cluster, Object};
use crate::engine::hooks::{EXTENSION_NAME, Extension};
use crate::engine::pins;
use crate::resources::plan::{Query, Select};
use crate::server::webhook::wire::Request;
use crate::simulator;

/// How much of the API server's 10-second timeout may pass before no further Cluster is checked.
/// The rest is for finishing the checks in progress.
pub(super) const TIME_LIMIT: Duration = Duration::from_secs(7);
const IN_FLIGHT: usize = 8;

/// A running Cluster, kept as text because a fleet is too large to hold parsed.
struct Running {
    text: Arc<str>,
    /// Its class's namespace and name.
    class: (String, String),
    is_paused: bool,
    /// The Cluster's live objects, if rendering the earlier side cannot show them.
    objects: Vec<Value>,
    reached: Reached,
}

/// A class with all that it needs, before and after the edit.
struct Sides {
    objects: [Vec<Value>; 2],
    /// Whether a template of the later side is yet to be created.
    lacks_template: bool,
}

pub(super) async fn review(
    extension: Arc<Extension>,
    live: &dyn Live,
    request: &Request,
    time_limit: Duration,
) -> Outcome {
    let deadline = Instant::now() + time_limit;
    let edit = Edit {
        old: request.old_object.as_ref().unwrap_or(&Value::Null),
        new: &request.object,
    };
    if edit.approval().is_none() {
        return Ok(Vec::new());
    }
    let classes = classes(&extension, live, &edit, time_limit / 3).await;
    if classes.is_empty() {
        return Ok(Vec::new());
    }
    match judge(extension, live, &edit, classes, deadline).await {
        Ok(clusters) => tally::conclude(&edit, &clusters),
        Err(error) => {
            let reason =
                format!("topopatch cannot tell which machines this edit replaces: {error:#}");
            let refusal = |needed: String| {
                format!(
                    "{reason}. Try again, or {}",
                    approval::help(edit.new, &needed)
                )
            };
            edit.missing_approval()
                .map(refusal)
                .map_or(Ok(vec![reason]), Err)
        }
    }
}

/// Returns the classes that call topopatch and that the edit affects, each before and after the
/// edit.
async fn classes(
    extension: &Extension,
    live: &dyn Live,
    edit: &Edit<'_>,
    patience: Duration,
) -> Vec<[Value; 2]> {
    let edited = Object(edit.new);
    if edited.is_core("ClusterClass") {
        let sides = [edit.old, edit.new];
        let is_ours = !edit.old.is_null() && sides.iter().any(|class| extension.patches_for(class));
        return Vec::from_iter(is_ours.then(|| sides.map(Value::clone)));
    }
    // The cache may lack a class that the same `kubectl apply` has just edited.
    let every = Query::new(Kind::CLUSTER_CLASS, Select::Labelled(Labels::new()));
    let listed = tokio::time::timeout(patience, every.ask(live, edited.namespace())).await;
    let mut all = if let Ok(Ok(listed)) = listed {
        listed
    } else {
        let cached = tokio::time::timeout(patience, live.all_cached()).await;
        let texts = cached.ok().and_then(Result::ok).unwrap_or_default().classes;
        texts
            .iter()
            .filter_map(|text| serde_json::from_str(text).ok())
            .collect()
    };
    let uses_it = |class: &Value| {
        if edited.kind() == Kind::EXTENSION_CONFIG.name {
            return edited.name() == EXTENSION_NAME;
        }
        let mut templates = simulator::template_references(class).into_iter();
        Object(class).namespace() == edited.namespace()
            && templates.any(|to| to.kind == edited.kind() && to.name == edited.name())
    };
    all.retain(|class| extension.patches_for(class) && uses_it(class));
    all.into_iter()
        .map(|class| [class.clone(), class])
        .collect()
}

async fn judge(
    extension: Arc<Extension>,
    live: &dyn Live,
    edit: &Edit<'_>,
    classes: Vec<[Value; 2]>,
    deadline: Instant,
) -> Result<Vec<Reached>> {
    let cached = timeout_at(deadline, live.all_cached()).await;
    let texts = cached
        .context("it has not read all Clusters yet")??
        .clusters;
    let id = |class: &Value| {
        (
            Object(class).namespace().to_owned(),
            Object(class).name().to_owned(),
        )
    };
    let classes: BTreeMap<_, _> = classes
        .into_iter()
        .map(|sides| (id(&sides[1]), sides))
        .collect();
    let names: Vec<_> = classes
        .keys()
        .map(|(_, name)| format!("{name:?}"))
        .collect();
    let parse = move || {
        let may_use = |text: &Arc<str>| names.iter().any(|name| text.contains(name));
        texts
            .into_par_iter()
            .filter(may_use)
            .filter_map(Running::of)
            .collect::<Vec<_>>()
    };
    let mut clusters = tokio::task::spawn_blocking(parse).await?;
    clusters.retain(|cluster| classes.contains_key(&cluster.class));
    let reader = Reader::new(live, deadline.saturating_duration_since(Instant::now()));
    if edit.old.is_null() {
        clusters.retain(|cluster| cluster.reached.is_guarded);
        let (reader, classes) = (&reader, &classes);
        let read = stream::iter(clusters).map(|mut cluster| async move {
            if let Some([_, class]) = classes.get(&cluster.class) {
                let objects = reader.objects(&cluster.value(), class).await;
                cluster.objects = objects.unwrap_or_default();
            }
            cluster
        });
        clusters = read.buffered(IN_FLIGHT).collect().await;
        // `clusterctl move` and a restore make templates while the paused Cluster has no objects yet.
        clusters.retain(|cluster| !(cluster.is_paused && cluster.objects.is_empty()));
    }
    let mut sides = BTreeMap::new();
    for (id, class) in classes {
        if clusters.iter().any(|cluster| cluster.class == id) {
            sides.insert(id, with_templates(&reader, class, edit).await);
        }
    }
    let judge = move || {
        judge_until(deadline, &extension, &sides, &mut clusters);
        clusters
            .into_iter()
            .map(|cluster| cluster.reached)
            .collect()
    };
    tokio::task::spawn_blocking(judge)
        .await
        .context("rendering failed")
}

async fn with_templates(reader: &Reader<'_>, [old, new]: [Value; 2], edit: &Edit<'_>) -> Sides {
    let (old, new) = tokio::join!(reader.with_templates(old), reader.with_templates(new));
    let is_other = |object: &Value| {
        object["kind"] != edit.new["kind"] || Object(object).name() != Object(edit.new).name()
    };
    let mut wanted = simulator::template_references(&new.object).into_iter();
    let is_there = |kind: &str, name: &str| {
        new.context
            .iter()
            .chain([edit.new])
            .any(|o| o["kind"] == kind && Object(o).name() == name)
    };
    let lacks_template = new.lacks_template && wanted.any(|to| !is_there(&to.kind, &to.name));
    let objects = [(old, edit.old), (new, edit.new)].map(|(class, edited)| {
        let others = class.objects().into_iter().filter(is_other);
        others
            .chain((!edited.is_null()).then(|| edited.clone()))
            .collect()
    });
    Sides {
        objects,
        lacks_template,
    }
}

/// Checks Clusters until the deadline. Guarded Clusters come first, because an unchecked guarded
/// Cluster makes the webhook refuse the edit.
fn judge_until(
    deadline: Instant,
    extension: &Arc<Extension>,
    classes: &BTreeMap<(String, String), Sides>,
    clusters: &mut [Running],
) {
    clusters.sort_by(|a, b| a.reached.name.cmp(&b.reached.name));
    let has_time = || Instant::now() < deadline;
    for is_guarded in [true, false] {
        for (id, sides) in classes {
            let is_due = |cluster: &&mut Running| {
                cluster.class == *id && cluster.reached.is_guarded == is_guarded
            };
            let due: Vec<_> = clusters.iter_mut().filter(is_due).collect();
            let Some(first) = due
                .first()
                .filter(|_| has_time())
                .map(|cluster| cluster.value())
            else {
                continue;
            };
            let extensions = sides
                .objects
                .each_ref()
                .map(|objects| Registered::new(Arc::clone(extension), BTreeMap::new(), objects));
            let ready =
                [0, 1].map(|side| ReadyClass::new(&sides.objects[side], &extensions[side], &first));
            due.into_par_iter()
                .filter(|_| has_time())
                .for_each(|cluster| {
                    let value = cluster.value();
                    cluster.reached.impact =
                        Some(match Impact::of(&ready, [&value; 2], &cluster.objects) {
                            Impact::Waits(field) if !sides.lacks_template => {
                                Impact::Unknown(tally::missing_template(&field))
                            }
                            impact => impact,
                        });
                });
        }
    }
}

impl Running {
    /// `None` for a Cluster that has no machines yet, or is losing them anyway.
    fn of(text: Arc<str>) -> Option<Self> {
        let value: Value = serde_json::from_str(&text).ok()?;
        let (cluster, object) = (Cluster(&value), Object(&value));
        let (namespace, name) = cluster.class()?;
        (cluster.has_objects() && !object.is_deleting()).then(|| Self {
            text,
            class: (namespace.to_owned(), name.to_owned()),
            is_paused: cluster.has_any_pause(),
            objects: Vec::new(),
            reached: Reached {
                name: format!("{}/{}", object.namespace(), object.name()),
                is_guarded: approval::is_guarded(&value),
                has_pins: object.annotation(pins::ANNOTATION).is_some(),
                impact: None,
            },
        })
    }

    fn value(&self) -> Value {
        serde_json::from_str(&self.text).unwrap_or_default()
    }
}

//! An edit to a Cluster: to its topology, its pins or its maintenance window.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use serde_json::{Value, json};

use super::Outcome;
use super::tally::{missing_template, replaces};
use crate::analysis::render::Registered;
use crate::analysis::rollout::approval::{self, Edit, NOT_APPROVED};
use crate::analysis::rollout::impact::{Impact, ReadyClass};
use crate::analysis::rollout::release::RELEASING;
use crate::analysis::rollout::window;
use crate::analysis::stored::Reader;
use crate::base::finding::{Finding, ObjectId, Place};
use crate::base::json::{self, text};
use crate::base::openapi::Defaults;
use crate::capi::reader::Live;
use crate::capi::{Cluster, Object};
use crate::clients::kubernetes::api::resource;
use crate::engine::hooks::Extension;
use crate::engine::pins::{self, Pin};
use crate::engine::variables::secret_keys;
use crate::server::webhook::gather::PATIENCE;
use crate::server::webhook::wire::Request;

/// The annotation with which `clusterctl move` replaces all annotations of a Cluster that it is
/// about to delete.
const DELETE_FOR_MOVE: &str = "clusterctl.cluster.x-k8s.io/delete-for-move";
/// The timeout for checking a user's permissions, which happens before the class is read.
const ACCESS_PATIENCE: Duration = Duration::from_secs(3);

pub(super) async fn review(
    extension: Arc<Extension>,
    live: &dyn Live,
    request: &Request,
) -> Outcome {
    let (old, new) = (
        request.old_object.as_ref().unwrap_or(&Value::Null),
        &request.object,
    );
    if Object(new).annotation(DELETE_FOR_MOVE).is_some()
        && Cluster(new).is_paused()
        && old["spec"] == new["spec"]
    {
        return Ok(Vec::new());
    }
    let differs = |key| Object(old).annotation(key) != Object(new).annotation(key);
    if let Some(fault) = window::check(new).filter(|_| differs(window::ANNOTATION)) {
        return Err(refusal(&fault));
    }
    let (mut added, mut dropped) = (Vec::new(), Vec::new());
    if differs(pins::ANNOTATION) {
        let place = Place::Object {
            id: ObjectId::of(new),
            field: pins::field(),
        };
        let after = pins::of(new)
            .map_err(|fault| refusal(&pins::unreadable(place, &fault).maybe_help(None)))?;
        let before = pins::of(old).unwrap_or_default();
        [added, dropped] = [(&after, &before), (&before, &after)].map(|(own, other)| {
            own.iter()
                .filter(|pin| !other.contains(pin))
                .cloned()
                .collect()
        });
    }
    if !added.is_empty() {
        check_rights(live, request).await?;
    }
    let edit = Edit { old, new };
    let is_spent = |pin: &Pin| pin.version != Cluster(new).version();
    let is_release = differs(RELEASING) && Object(new).annotation(RELEASING).is_some();
    let only_lets_go = !dropped.is_empty()
        && added.is_empty()
        && old["spec"] == new["spec"]
        && !differs(secret_keys::ANNOTATION)
        && (is_release || dropped.iter().all(is_spent));
    if only_lets_go
        || !Cluster(old).has_objects()
        || !Cluster(new).has_topology()
        || edit.approval().is_none()
    {
        return Ok(Vec::new());
    }
    let reader = Reader::new(live, PATIENCE);
    let classes = tokio::try_join!(reader.class(old), reader.class(new));
    // Cluster API has given the new state the defaults that its class has gained, whoever edits it.
    let class = classes
        .as_ref()
        .ok()
        .and_then(|(before, _)| before.as_ref());
    let defaulted = class.map(|class| with_defaults(old, class));
    let edit = Edit {
        old: defaulted.as_ref().unwrap_or(old),
        new,
    };
    if edit.approval().is_none() {
        return Ok(Vec::new());
    }
    let impact = async { impact(extension, &reader, classes?, &edit).await }.await;
    let impact = impact.unwrap_or_else(|error| Impact::Unknown(format!("{error:#}")));
    // Writing a pin before its change must work under a class that only another extension can render.
    let needs_approval = edit.is_guarded()
        && (matches!(
            impact,
            Impact::Rolls {
                is_certain: true,
                ..
            }
        ) || !dropped.is_empty()
            || old["spec"] != new["spec"]
            || added.is_empty());
    let has_dropped = !dropped.is_empty();
    conclude(&edit, &impact, needs_approval, has_dropped)
}

fn conclude(edit: &Edit, impact: &Impact, needs_approval: bool, has_dropped: bool) -> Outcome {
    let cannot_tell =
        |reason: &str| format!("topopatch cannot tell which machines this edit replaces: {reason}");
    let message = match impact {
        Impact::Harmless => {
            let warning = "this edit removes a pin, which currently holds nothing back";
            return Ok(Vec::from_iter(has_dropped.then(|| warning.to_owned())));
        }
        Impact::Rolls {
            machines,
            is_certain,
        } => format!("this {}", replaces(*machines, *is_certain, false)),
        Impact::Waits(field) => cannot_tell(&missing_template(field)),
        Impact::Breaks(reason) | Impact::Unknown(reason) => cannot_tell(reason),
    };
    let Some(needed) = edit.missing_approval().filter(|_| needs_approval) else {
        // What is wrong with the Cluster is for the other webhook to say.
        return Ok(Vec::from_iter(
            matches!(impact, Impact::Rolls { .. }).then_some(message),
        ));
    };
    let cause = if approval::is_guarded(edit.old) || approval::is_guarded(edit.new) {
        "The Cluster is guarded. Run `topopatch pin` first"
    } else {
        "This edit changes the Cluster's pins. Keep the stored value of the annotation \
         topopatch.io/pins"
    };
    Err(format!(
        "[{}] {message}. {cause}, or {}",
        NOT_APPROVED.name,
        approval::help(edit.new, &needed)
    ))
}

fn refusal(finding: &Finding) -> String {
    let help = finding.help.as_ref().map(|help| format!(" (help: {help})"));
    format!(
        "[{}] {}{}",
        finding.code.name,
        finding.sentence(),
        help.unwrap_or_default()
    )
}

/// Checks that the user may add a pin, because a pin can put any file, and any Secret of the
/// namespace, on a machine.
async fn check_rights(live: &dyn Live, request: &Request) -> Result<(), String> {
    let (cluster, user) = (&request.object, &request.user_info);
    let reference = &cluster["spec"]["controlPlaneRef"];
    let kind = reference["kind"].as_str().unwrap_or("KubeadmControlPlane");
    let access = json!({
        "verb": "update",
        "group": "controlplane.cluster.x-k8s.io",
        "resource": resource("", kind).plural,
        "namespace": Object(cluster).namespace(),
        "name": text(&reference["name"]),
    });
    let answer = tokio::time::timeout(ACCESS_PATIENCE, live.allows(user, access)).await;
    match answer.context("the API server is too slow").flatten() {
        Ok(true) => Ok(()),
        Ok(false) => Err(format!(
            "only someone who may update the Cluster's {kind} may add a pin, since a pin decides what its machines run"
        )),
        Err(error) => Err(format!(
            "topopatch cannot tell whether you may add a pin: {error:#}"
        )),
    }
}

/// `cluster` with the defaults of the variables that `class` has discovered.
fn with_defaults(cluster: &Value, class: &Value) -> Value {
    let mut cluster = cluster.clone();
    for defined in json::items(&class["status"]["variables"]) {
        let (name, source) = (
            &defined["name"],
            &defined["definitions"][0]["schema"]["openAPIV3Schema"],
        );
        let is_unset = Cluster(&cluster).variables().get(text(name)).is_none();
        if let Some(default) = source.get("default").filter(|_| is_unset) {
            let given = json::items(&cluster["spec"]["topology"]["variables"])
                .iter()
                .cloned();
            let all: Value = given
                .chain([json!({"name": name, "value": default})])
                .collect();
            json::set(&mut cluster, "spec.topology.variables", all);
        }
        let defaults = Defaults::of(source);
        for variables in [
            "variables.*",
            "controlPlane.variables.overrides.*",
            "workers.*.*.variables.overrides.*",
        ] {
            json::visit(
                &mut cluster,
                &format!("spec.topology.{variables}"),
                &mut |variable, _| {
                    if variable["name"] == *name {
                        defaults.apply(json::entry(variable, "value"));
                    }
                },
            );
        }
    }
    cluster
}

async fn impact(
    extension: Arc<Extension>,
    reader: &Reader<'_>,
    (before, after): (Option<Value>, Option<Value>),
    edit: &Edit<'_>,
) -> Result<Impact> {
    let class = after.context("its ClusterClass does not exist")?;
    if !before
        .iter()
        .chain([&class])
        .any(|class| extension.patches_for(class))
    {
        return Ok(Impact::Harmless);
    }
    let later = reader.with_templates(class.clone()).await.objects();
    let earlier = match before {
        Some(before) if before == class => later.clone(),
        Some(before) => reader.with_templates(before).await.objects(),
        None => Vec::new(),
    };
    let mut clusters = [edit.old, edit.new].map(Value::clone);
    // A pin is written together with the keys of Secrets that the earlier class had read by itself.
    let [recorded, record] =
        [edit.old, edit.new].map(|cluster| Object(cluster).annotation(secret_keys::ANNOTATION));
    if let (None, Some(record)) = (recorded, record) {
        let path = ["metadata", "annotations", secret_keys::ANNOTATION];
        *path.into_iter().fold(&mut clusters[0], json::entry) = record.into();
    }
    let has_pins = Object(edit.new).annotation(pins::ANNOTATION).is_some();
    let objects = if has_pins {
        reader.objects(edit.old, &class).await?
    } else {
        Vec::new()
    };
    let judge = move || {
        let sides = [earlier, later];
        let extensions = sides
            .each_ref()
            .map(|objects| Registered::new(Arc::clone(&extension), BTreeMap::new(), objects));
        let ready =
            [0, 1].map(|side| ReadyClass::new(&sides[side], &extensions[side], &clusters[side]));
        let by_rendering = Impact::of(&ready, clusters.each_ref(), &[]);
        // Only live objects show that a pin keeps what another extension has made. They cannot come
        // first, since they also differ by what earlier edits have begun.
        match by_rendering {
            Impact::Rolls { .. } if has_pins => Impact::of(&ready, clusters.each_ref(), &objects),
            impact => impact,
        }
    };
    tokio::task::spawn_blocking(judge)
        .await
        .context("rendering it failed")
}

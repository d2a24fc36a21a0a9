//! The webhook that checks a Cluster against Prism Central. It is off unless hosts are allowed.

#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use serde_json::Value;
use tokio::task::spawn_blocking;
use tokio::time::Instant;

use super::gather::PATIENCE;
use super::verdict::Verdict;
use super::wire::{Request, Response};
use crate::analysis::namesakes::Namesakes;
use crate::analysis::preflight::{self, Caller, Case, Requester, Sources};
use crate::analysis::render::Registered;
use crate::analysis::stored::Reader;
use crate::base::finding::{Finding, ObjectId};
use crate::base::metrics::METRICS;
use crate::capi::reader::Live;
use crate::capi::{Cluster, Object};
use crate::clients::fence::Budget;
use crate::engine::hooks::Extension;
use crate::engine::variables::Root;
use crate::simulator;

/// After this long, the webhook answers with what it knows.
const TIME: Duration = Duration::from_secs(10);
const MOST_CALLS: usize = 100;

pub(super) async fn review(
    extension: Arc<Extension>,
    live: Option<&dyn Live>,
    caller: Option<&Caller>,
    request: Request,
) -> Response {
    let uid = request.uid.clone();
    let (Some(live), Some(caller), true) = (live, caller, needs_checking(&request)) else {
        return Response::allow(uid);
    };
    match check(extension, live, caller, &request).await {
        Ok(findings) => {
            METRICS.found(&findings);
            let (refusals, warnings) = findings.into_iter().partition(Finding::is_error);
            Response::of(uid, &request.object, &Verdict { refusals, warnings })
        }
        Err(error) => {
            Response::allow(uid).warning([format!("topopatch ran no preflight checks: {error:#}")])
        }
    }
}

/// `clusterctl move` creates Clusters paused.
fn needs_checking(request: &Request) -> bool {
    let (new, old) = (&request.object, request.old_object.as_ref());
    let differs = |old: &Value| {
        ["topology", "clusterNetwork"]
            .iter()
            .any(|key| old["spec"][key] != new["spec"][key])
    };
    Cluster(new).has_topology()
        && !Cluster(new).is_paused()
        && !Object(new).is_deleting()
        && old.is_none_or(differs)
}

async fn check(
    extension: Arc<Extension>,
    live: &dyn Live,
    caller: &Caller,
    request: &Request,
) -> Result<Vec<Finding>> {
    let budget = Arc::new(Budget::new(Some(Instant::now() + TIME), MOST_CALLS));
    let (reader, new) = (Reader::new(live, PATIENCE), &request.object);
    let Some(class) = reader
        .class(new)
        .await?
        .filter(|class| has_checks(new, class))
    else {
        return Ok(Vec::new());
    };
    let class = reader.with_templates(class).await.objects();
    let mut before = None;
    if let Some(old) = &request.old_object {
        let own = if Cluster(old).class() == Cluster(new).class() {
            class.clone()
        } else {
            let class = reader
                .class(old)
                .await?
                .context("the Cluster's present class is not found")?;
            reader.with_templates(class).await.objects()
        };
        before = Some([own, vec![old.clone()]].concat());
    }
    let input = Arc::new([class, vec![new.clone()]].concat());
    let extensions = Arc::new(Registered::new(extension, BTreeMap::new(), &input));

    let rendering = (Arc::clone(&input), Arc::clone(&extensions));
    let (rendered, previous) = spawn_blocking(move || {
        let (input, extensions) = rendering;
        (
            render(&input, &extensions),
            before.map(|before| render(&before, &extensions)),
        )
    })
    .await?;
    // Without the old state, all would count as new, and an old fault could block scaling.
    let (rendered, previous) = (rendered?, previous.transpose()?);
    let no_files = &Namesakes::default();
    let case = Case {
        cluster: new,
        rendered: &rendered,
        previous: previous.as_deref().map(|old| (old, no_files)),
    };
    let sources = Sources {
        input: no_files,
        live: Some(live),
        environment: None,
        requester: Some(Requester {
            user: &request.user_info,
            namespace: &ObjectId::of(new).namespace,
        }),
        budget: &budget,
    };
    let outcomes = preflight::run(caller, &[case], &sources).await;
    let placed = move || preflight::findings(&outcomes, &input, &[], &extensions).concat();
    Ok(spawn_blocking(placed).await?)
}

/// Whether the Cluster runs on Nutanix, or may name registries.
fn has_checks(cluster: &Value, class: &Value) -> bool {
    Cluster(cluster)
        .variables()
        .get(Root::Cluster.name())
        .is_some()
        || (simulator::template_references(class).iter())
            .any(|to| to.kind == "NutanixClusterTemplate")
}

fn render(objects: &[Value], extensions: &Registered) -> Result<Vec<Value>> {
    let objects = simulator::render(objects, &[], extensions)
        .clusters
        .pop()
        .map(|mut rendered| {
            extensions.add_made(&mut rendered);
            rendered.objects_or_draft().to_vec()
        });
    let objects = objects.filter(|objects| !objects.is_empty());
    objects.context("it cannot render the Cluster, which has an error or needs another extension")
}

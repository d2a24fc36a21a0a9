//! Removes what would outlive a deleted Cluster, while its API server still answers.
//!
//! BeforeClusterDelete holds the deletion back until the Cluster is annotated as done.

use std::time::Duration;

use k8s_openapi::jiff::Timestamp;
use serde_json::{Value, json};

use super::helm::repository;
use super::{Kind, Observed, Query, Select, Subject, Write};
use crate::base::finding::{Code, Finding, first_few};
use crate::base::json::text;
use crate::capi::labels::ADDON_LABEL;
use crate::capi::{Cluster, Object};
use crate::resources::addons::charts::konnector;
use crate::resources::addons::proxies;

pub(super) const INCOMPLETE: Code = Code::warning(
    "cleanup-incomplete",
    "Ten minutes after a Cluster was deleted, some of its load balancers or add-ons had still not \
     been removed, so topopatch let the deletion continue. Resources that they created in the \
     infrastructure may be left behind.",
);

/// Its value is the Cluster's uid, so that a copy in Git does not count for the next Cluster.
const DONE: &str = "topopatch.io/cleanup-done";
/// CAREN's annotation, with which `"false"` keeps the load balancers.
const COLLECT: &str = "caren.nutanix.com/loadbalancer-gc";
const PATIENCE: Duration = Duration::from_mins(10);
/// How much longer the hook waits if the controller does not act.
const GRACE: Duration = Duration::from_mins(1);
const POLL: Duration = Duration::from_secs(5);
/// Limits the deletions in one reconcile, so that one Cluster does not occupy the controller.
const DELETIONS_AT_ONCE: usize = 20;

#[derive(Default)]
pub(super) struct Step {
    pub(super) chains: Vec<Vec<Write>>,
    pub(super) finding: Option<Finding>,
    pub(super) recheck: Option<Duration>,
}

/// Whether the deletion of one of our Clusters should wait.
pub(crate) fn is_awaited(cluster: &Value, now: Timestamp) -> bool {
    !is_done(cluster) && age(cluster, now).is_some_and(|age| age < PATIENCE + GRACE)
}

pub(super) fn step(subject: &Subject, observed: &Observed) -> Step {
    let mut step = Step::default();
    if !subject.since(2) || is_done(subject.object) {
        return step;
    }
    let is_initialized = Cluster(subject.object).is_initialized();
    let autoscaler = proxies::autoscaler(subject, observed).filter(|proxy| proxies::is_ours(proxy));
    let mut left = Vec::new();
    for proxy in proxies::ours(subject, observed).chain(autoscaler) {
        // The management Cluster owns the autoscaler's proxy, so no garbage collector would find
        // it. Uninstalling Konnector deregisters the cluster from Prism Central.
        let is_agent = Object(proxy).label(ADDON_LABEL) == Some(konnector::CHART.release);
        let is_due = Some(proxy) == autoscaler || (is_agent && is_initialized);
        // The Helm add-on provider never removes its finalizer from a paused proxy.
        if repository::is_moving(proxy) {
            step.chains
                .push(repository::finish_move(subject, observed, proxy).0);
        } else if !is_due {
            continue;
        } else if !Object(proxy).is_deleting() {
            step.chains.push(vec![Write::delete(proxy)]);
        }
        left.push(describe(proxy));
    }
    if is_initialized {
        match load_balancers(subject, observed) {
            Ok(found) => {
                left.extend(found.iter().copied().map(describe));
                let due = found
                    .into_iter()
                    .filter(|object| !Object(object).is_deleting());
                // The deletions form one chain, which stops at the first one that the cluster does
                // not answer.
                let due = due
                    .take(DELETIONS_AT_ONCE)
                    .map(|object| Write::delete(object).in_workload());
                step.chains.push(due.collect());
            }
            Err(error) => left.push(format!("any load balancers, since {error}")),
        }
    }
    if let Some(left) = first_few(left.iter()) {
        if age(subject.object, subject.now).is_some_and(|age| age < PATIENCE) {
            step.recheck = Some(POLL);
            return step;
        }
        let message =
            format!("the deletion continues, although these have not been removed: {left}");
        let finding = INCOMPLETE.at(subject.cluster.place(""), message);
        step.finding =
            Some(finding.help(
                "look in the infrastructure for resources that they created, and delete those",
            ));
    }
    let done = Write::patch(
        subject.object,
        &json!({"annotations": {DONE: Object(subject.object).uid()}}),
    );
    step.chains
        .extend(done.map(|write| vec![write.in_order_to("let its deletion continue")]));
    step
}

/// The Services and Ingresses that have a load balancer, whether or not its address is known yet.
fn load_balancers<'o>(
    subject: &Subject,
    observed: &'o Observed,
) -> Result<Vec<&'o Value>, &'o str> {
    if subject.annotation(COLLECT) == Some("false") {
        return Ok(Vec::new());
    }
    let all = |kind| observed.in_workload("", Query::new(kind, Select::labelled(&[])));
    let services = all(Kind::SERVICE)?.iter();
    let mut found: Vec<_> = services
        .filter(|service| service["spec"]["type"] == "LoadBalancer")
        .collect();
    if subject
        .configs
        .first()
        .is_some_and(|config| !config.value["addons"]["ingress"].is_null())
    {
        found.extend(all(Kind::INGRESS)?.iter().filter(|ingress| {
            ingress["spec"]["ingressClassName"] == "alb"
                || Object(ingress).annotation("kubernetes.io/ingress.class") == Some("alb")
        }));
    }
    Ok(found)
}

fn describe(object: &Value) -> String {
    let object = Object(object);
    format!("{} {}/{}", object.kind(), object.namespace(), object.name())
}

fn is_done(cluster: &Value) -> bool {
    Object(cluster).annotation(DONE) == Some(Object(cluster).uid())
}

/// How long ago the deletion began.
fn age(cluster: &Value, now: Timestamp) -> Option<Duration> {
    let since = text(&cluster["metadata"]["deletionTimestamp"])
        .parse()
        .ok()?;
    Some(Duration::try_from(now.duration_since(since)).unwrap_or_default())
}

//! Brings one Cluster to what [`plan::changes`] asks for.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use futures::future::try_join_all;
use k8s_openapi::jiff::Timestamp;
use kube::runtime::controller::Action;
use serde_json::Value;
use tokio::sync::{Semaphore, TryAcquireError};
use tracing::{info, warn};

use super::events::Event;
use super::label_index::{INDEXED, LabelIndex};
use super::ledger::{Id, Ledger};
use super::{Management, rollouts};
use crate::base::finding::Finding;
use crate::base::metrics::METRICS;
use crate::capi;
use crate::capi::kind::Kind;
use crate::capi::reader::Forbidden;
use crate::clients::kubernetes::failure::Conflict;
use crate::clients::kubernetes::workload::Workload;
use crate::engine::hooks::Extension;
use crate::engine::runner::Engine;
use crate::resources::addons::charts::Autoscaler;
use crate::resources::plan::{self, Changes, Observed, Query, Scope, Select, Subject, Write};
use crate::resources::secrets;

/// How often every Cluster is reconciled without a change. This repeats Events, and limits the harm
/// of a missed change.
const RESYNC: Duration = Duration::from_mins(10);
/// The delay after a write conflict. Cluster API writes to a new Cluster many times, and backing
/// off would delay its add-ons.
const AFTER_CONFLICT: Duration = Duration::from_secs(1);
/// A retry or two settles most other failures.
const QUIET_FAILURES: u32 = 3;

pub(super) struct Reconciler {
    pub(super) management: Arc<Management>,
    pub(super) extension: Arc<Extension>,
    pub(super) autoscaler: Autoscaler,
    pub(super) replica: String,
    pub(super) ledger: Ledger,
    pub(super) labels: LabelIndex,
    /// Limits the reconciles that wait for a workload cluster, so that they leave room for the
    /// others.
    pub(super) workload_slots: Semaphore,
}

impl Reconciler {
    /// Reconciles one Cluster, and returns when to reconcile it again.
    #[tracing::instrument(level = "warn", skip_all, fields(namespace = id.0, cluster = id.1))]
    pub(super) async fn reconcile(&self, id: &Id) -> Action {
        let cached = self.management.clusters.get(&id.0, &id.1);
        let concerns_us = |cluster: &Arc<Value>| {
            (self.class(cluster)).is_some_and(|class| self.extension.patches_for(&class))
                || plan::remove_copied_label(cluster).is_some()
        };
        let Some(cached) = cached.filter(concerns_us) else {
            return Action::await_change();
        };
        let start = Instant::now();
        let attempt = self.attempt(id).await;
        METRICS.reconciled(start, attempt.is_ok());
        let error = match attempt {
            Ok(delay) => {
                self.ledger.with(id, |entry| entry.failures = 0);
                return Action::requeue(delay.unwrap_or(RESYNC));
            }
            Err(error) if error.is::<Conflict>() || error.is::<TryAcquireError>() => {
                info!(retry = ?AFTER_CONFLICT, "{error:#}");
                return Action::requeue(AFTER_CONFLICT);
            }
            Err(error) => error,
        };
        let error = if error.is::<Forbidden>() {
            error.context(Forbidden::FOR_SERVER)
        } else {
            error
        };
        let (failures, retry) = self.ledger.with(id, |e| (e.failures, e.next_retry()));
        if failures < QUIET_FAILURES {
            info!(?retry, "{error:#}");
        } else {
            warn!(?retry, "{error:#}");
            self.publish(&Event::failed(&error), &cached).await;
        }
        Action::requeue(retry)
    }

    /// Makes one attempt. If a write is not due yet, returns how long to wait for it.
    async fn attempt(&self, id: &Id) -> Result<Option<Duration>> {
        // The cache may not know yet that the Cluster is paused, or has a control plane.
        let query = Query::named(Kind::CLUSTER, &id.1);
        let Some(cluster) = query.ask(&*self.management, &id.0).await?.pop() else {
            return Ok(None);
        };
        if let Some(write) = plan::remove_copied_label(&cluster) {
            return self.write(&cluster, &[write]).await.map(|()| None);
        }
        if let Some(write) = rollouts::clear_condition(&cluster) {
            self.management.server.write(&write).await?;
            return Ok(Some(Duration::ZERO));
        }
        let Some(engine) = self.engine(&cluster) else {
            return Ok(None);
        };
        let now = Timestamp::now();
        let mut changes = self.changes(id, engine, &cluster, now).await?;
        let delay = changes
            .postpone_key(&cluster, now)
            .into_iter()
            .chain(changes.recheck)
            .min();
        let last = changes.bookkeeping(&cluster, now).map(|write| vec![write]);
        self.report(id, &cluster, changes.findings).await;
        let mut outcome = Ok(());
        for write in changes.chains.iter().flatten() {
            let kind = INDEXED.into_iter().find(|kind| kind.name == write.kind());
            self.ledger.with(id, |entry| {
                entry
                    .written
                    .extend(kind.map(|kind| (kind, write.name().to_owned())));
            });
        }
        for chain in changes.chains.iter().chain(&last) {
            outcome = outcome.and(self.write(&cluster, chain).await);
        }
        outcome.map(|()| delay)
    }

    /// Returns the Cluster's engine, or `None` if its class does not call topopatch.
    fn engine(&self, cluster: &Value) -> Option<&Engine> {
        self.extension.engine_of_class(&*self.class(cluster)?)
    }

    fn class(&self, cluster: &Value) -> Option<Arc<Value>> {
        let (namespace, name) = capi::Cluster(cluster).class()?;
        self.management.classes.get(namespace, name)
    }

    async fn changes(
        &self,
        id: &Id,
        engine: &Engine,
        cluster: &Value,
        now: Timestamp,
    ) -> Result<Changes> {
        let mut new_key = [0; 32];
        aws_lc_rs::rand::fill(&mut new_key).context("cannot get random bytes")?;
        let reads = Mutex::new(BTreeSet::new());
        let compute = |observed: &Observed| {
            let subject = Subject::new(engine, cluster).in_loop(now, &self.autoscaler);
            plan::changes(&subject, observed, &new_key)
        };
        let (reads_noted, slot) = (&reads, &OnceLock::new());
        let answer = |query: Query| async move {
            if let Scope::Workload(namespace) = &query.scope {
                if slot.get().is_none() {
                    let permit = self
                        .workload_slots
                        .try_acquire()
                        .context("waiting to call the cluster")?;
                    slot.get_or_init(|| permit);
                }
                let read = async {
                    self.workload(cluster)
                        .await?
                        .read(query.kind, namespace, &query.select)
                        .await
                };
                return Ok(read.await.unwrap_or_else(|error| Query::unanswered(&error)));
            }
            // Before the read, so that a change just after it is not missed.
            self.ledger.note_read(id, &query);
            (reads_noted.lock().unwrap_or_else(PoisonError::into_inner)).insert(query.clone());
            self.read(id, &query).await
        };
        let changes = Observed::settle_async(compute, answer).await?;
        let reads = reads.into_inner().unwrap_or_else(PoisonError::into_inner);
        self.ledger.with(id, |entry| entry.reads = reads);
        Ok(changes)
    }

    async fn read(&self, id: &Id, query: &Query) -> Result<Vec<Value>> {
        let namespace = match &query.scope {
            Scope::Namespace(other) => other,
            _ => &id.0,
        };
        let Some(mut names) = self.labels.candidates(query.kind, namespace, &query.select) else {
            return query.ask(&*self.management, &id.0).await;
        };
        // The watch may not have brought our own writes yet.
        let written = self
            .ledger
            .with(id, |entry| entry.written.clone())
            .into_iter();
        let may_be_ours = matches!(query.select, Select::Labelled(_));
        names.extend(
            written
                .filter(|(kind, _)| may_be_ours && *kind == query.kind)
                .map(|(_, name)| name),
        );
        let get = |name: String| async move {
            Query::named(query.kind, &name)
                .ask(&*self.management, namespace)
                .await
        };
        let found = try_join_all(names.into_iter().map(get)).await?;
        Ok(query.answer_from(found.iter().flatten()))
    }

    async fn workload(&self, cluster: &Value) -> Result<Workload> {
        let cluster = capi::Object(cluster);
        let name = format!("{}-kubeconfig", cluster.name());
        let secret = Query::named(Kind::SECRET, &name)
            .ask(&*self.management, cluster.namespace())
            .await?
            .pop();
        let kubeconfig = secret.and_then(|secret| secrets::entry(&secret, "value"));
        let kubeconfig =
            kubeconfig.with_context(|| format!("there is no kubeconfig in a Secret {name}"))?;
        Workload::new(&String::from_utf8_lossy(&kubeconfig))
            .with_context(|| format!("cannot use the Secret {name}"))
    }

    async fn report(&self, id: &Id, cluster: &Value, findings: Vec<Finding>) {
        for finding in self.ledger.with(id, |entry| entry.unreported(findings)) {
            METRICS.found([&finding]);
            warn!(code = finding.code.name, place = %finding.place, "found");
            if self.publish(&Event::found(&finding), cluster).await {
                let now = Instant::now();
                self.ledger.with(id, |e| e.reported.insert(finding, now));
            }
        }
    }

    pub(super) async fn write(&self, cluster: &Value, chain: &[Write]) -> Result<()> {
        for write in chain {
            if write.is_in_workload {
                self.workload(cluster).await?.write(write).await?;
            } else {
                self.management.server.write(write).await?;
            }
            info!(%write, "done");
            self.publish(&Event::wrote(write), cluster).await;
        }
        Ok(())
    }

    pub(super) async fn publish(&self, event: &Event, cluster: &Value) -> bool {
        let server = &self.management.server;
        event.publish(server, &self.replica, cluster).await
    }
}

//! The connection to the management cluster: its caches, and the controller.
//!
//! No other module knows a Kubernetes client. This one decides nothing: it reads, asks
//! [`crate::resources::plan`], and writes the answer.

mod cache;
mod cached_object;
mod events;
mod label_index;
mod leader;
mod ledger;
mod reconcile;
mod rediscover;
mod rollouts;
mod scheduler;

use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result};
use data_encoding::HEXLOWER;
use futures::future::BoxFuture;
use kube::core::Selector;
use serde_json::Value;
use tokio::sync::{Semaphore, broadcast};
use tracing::warn;

use crate::capi::kind::Kind;
use crate::capi::reader::{Cached, Fetch, Live};
use crate::clients::kubernetes::api::ApiServer;
use crate::engine::hooks::Extension;
use crate::resources::addons::charts::Autoscaler;
use cache::{Cache, Change};
use label_index::LabelIndex;
use ledger::Ledger;
use reconcile::Reconciler;

/// How many changes may wait for the controller. Beyond that, the controller reconciles every
/// Cluster.
const BACKLOG: usize = 4096;

pub(crate) struct Management {
    server: ApiServer,
    clusters: Cache,
    classes: Cache,
    changes: broadcast::Sender<Change>,
}

impl Management {
    /// `None` outside a Pod, unless there is a `kubeconfig`. It waits for no request: Cluster API
    /// must be able to discover us before the caches can fill.
    pub(crate) fn connect(kubeconfig: Option<&Path>) -> Result<Option<Arc<Self>>> {
        let Some(server) = ApiServer::configured(kubeconfig)? else {
            return Ok(None);
        };
        let changes = broadcast::Sender::new(BACKLOG);
        Ok(Some(Arc::new(Self {
            clusters: Cache::start(server.clone(), Kind::CLUSTER, changes.clone()),
            classes: Cache::start(server.clone(), Kind::CLUSTER_CLASS, changes.clone()),
            server,
            changes,
        })))
    }

    /// Asks Cluster API to discover the extension again, from the remaining replicas. A replica
    /// calls this after it has stopped answering.
    pub(crate) async fn request_discovery(&self) {
        if let Err(error) = rediscover::request(&self.server).await {
            warn!("a new schema may take 20 minutes to reach Cluster API: {error:#}");
        }
    }

    /// Runs the controller, which works while this replica is the leader, and ends after
    /// `shutdown`.
    pub(crate) fn reconcile<Shutdown: Future<Output = ()>>(
        self: Arc<Self>,
        extension: Arc<Extension>,
        autoscaler: Autoscaler,
        releases_at_once: usize,
        shutdown: Shutdown,
    ) -> Result<impl Future<Output = ()> + use<Shutdown>> {
        let reconciler = Arc::new(Reconciler {
            management: self,
            extension,
            autoscaler,
            replica: replica_name()?,
            ledger: Ledger::default(),
            labels: LabelIndex::default(),
            workload_slots: Semaphore::new(usize::from(scheduler::CONCURRENT_RECONCILES / 2)),
        });
        Ok(async move {
            let client = &reconciler.management.server.client;
            let work = || work(Arc::clone(&reconciler), releases_at_once);
            leader::lead(client, &reconciler.replica, work, shutdown).await;
        })
    }
}

/// What the leader does, until it is dropped.
fn work(reconciler: Arc<Reconciler>, releases_at_once: usize) -> BoxFuture<'static, ()> {
    Box::pin(async move {
        let rollouts = rollouts::run(&reconciler, releases_at_once);
        tokio::join!(scheduler::run(Arc::clone(&reconciler)), rollouts);
    })
}

/// The Pod's name, and a suffix that tells processes on one host apart.
fn replica_name() -> Result<String> {
    let mut suffix = [0; 4];
    aws_lc_rs::rand::fill(&mut suffix).context("cannot get random bytes")?;
    let host = std::env::var("HOSTNAME").unwrap_or_else(|_| "topopatch".to_owned());
    Ok(format!("{host:.63}_{}", HEXLOWER.encode(&suffix)))
}

impl Live for Management {
    fn cached_cluster(&self, namespace: &str, name: &str) -> Option<Arc<Value>> {
        self.clusters.get(namespace, name)
    }

    fn cached_clusters_with(&self, terms: &[String]) -> Vec<Value> {
        let all = self.clusters.store.state();
        let found = all
            .iter()
            .filter(|cluster| terms.iter().any(|term| cluster.mentions(term)));
        found.filter_map(|cluster| cluster.value()).collect()
    }

    fn cached_class(&self, namespace: &str, name: &str) -> Option<Arc<Value>> {
        self.classes.get(namespace, name)
    }

    fn all_cached(&self) -> Fetch<'_, Cached> {
        Box::pin(async move {
            Ok(Cached {
                clusters: self.clusters.texts().await?,
                classes: self.classes.texts().await?,
            })
        })
    }

    fn allows<'a>(&'a self, user: &'a Value, attributes: Value) -> Fetch<'a, bool> {
        self.server.allows(user, attributes)
    }

    fn get<'a>(
        &'a self,
        api_version: &'a str,
        kind: &'a str,
        namespace: &'a str,
        name: &'a str,
    ) -> Fetch<'a> {
        Box::pin(self.server.get(api_version, kind, namespace, name))
    }

    fn list<'a>(
        &'a self,
        api_version: &'a str,
        kind: &'a str,
        namespace: &'a str,
        selector: Selector,
    ) -> Fetch<'a, Vec<Value>> {
        Live::list(&self.server, api_version, kind, namespace, selector)
    }

    fn serves<'a>(&'a self, api_version: &'a str, kind: &'a str) -> Fetch<'a, bool> {
        Box::pin(self.server.serves(api_version, kind))
    }
}

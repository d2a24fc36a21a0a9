//! Decides when to reconcile which Cluster.

use std::convert::Infallible;
use std::future::ready;
use std::sync::Arc;

use futures::future::join_all;
use futures::{StreamExt, stream};
use kube::ResourceExt;
use kube::api::DynamicObject;
use kube::core::PartialObjectMeta;
use kube::runtime::controller::{Action, Config, Controller};
use kube::runtime::watcher::Event;

use super::cache::Change;
use super::cached_object::CachedObject;
use super::ledger::Id;
use super::reconcile::Reconciler;
use crate::capi::kind::Kind;
use crate::clients::kubernetes::watch;

pub(super) const CONCURRENT_RECONCILES: u16 = 8;

/// Runs until it is dropped, which also stops the reconciles in flight.
pub(super) async fn run(reconciler: Arc<Reconciler>) {
    let (management, labels) = (&reconciler.management, &reconciler.labels);
    labels.clear();
    let clusters = &management.clusters;
    let changes = stream::unfold(management.changes.subscribe(), |mut changes| async {
        // The sender outlives this, so an error means that changes were dropped.
        Some((changes.recv().await.ok(), changes))
    });
    let for_triggers = Arc::clone(&reconciler);
    let triggers = stream::iter([None]).chain(changes).flat_map(move |change| {
        let clusters = &for_triggers.management.clusters;
        let affected = affected(&for_triggers, change).into_iter();
        let keys: Vec<_> = affected
            .map(|(namespace, name)| clusters.key(&namespace, &name))
            .collect();
        stream::iter(keys)
    });
    let reconcile = |cluster: Arc<CachedObject>, reconciler: Arc<Reconciler>| async move {
        Ok::<_, Infallible>(reconciler.reconcile(&id(&cluster)).await)
    };
    let (store, resource) = (clusters.store.clone(), clusters.resource.clone());
    let controller = Controller::for_stream_with(stream::pending(), store, resource)
        .with_config(Config::default().concurrency(CONCURRENT_RECONCILES))
        .reconcile_on(triggers)
        .run(
            reconcile,
            |_, _, _| Action::await_change(),
            Arc::clone(&reconciler),
        )
        // What comes out is only the news that a queued Cluster has been deleted.
        .for_each(|_| ready(()));

    // Only names are wanted of these, and few are kept: memory does not grow with Secrets.
    let watches = Kind::PLANNED_FROM.map(|kind| {
        let announce = move |event: Event<PartialObjectMeta<DynamicObject>>| {
            labels.note(kind, &event);
            Change::announce(kind, &event, &management.changes);
        };
        let ledger = &reconciler.ledger;
        async move {
            // A feature that no Cluster uses needs no permission, and puts no load on the API
            // server. The first list reconciles whoever has read the kind, so nothing is missed.
            ledger.first_read(kind).await;
            watch::follow(&management.server, kind, announce).await;
        }
    });
    tokio::join!(controller, join_all(watches));
}

/// Returns the Clusters that a change affects. `None` means that the changes are unknown.
fn affected(reconciler: &Reconciler, change: Option<Change>) -> Vec<Id> {
    let clusters = &reconciler.management.clusters;
    let all = || clusters.store.state().into_iter();
    let exists = |id: &Id| clusters.store.get(&clusters.key(&id.0, &id.1)).is_some();
    match change.map(|change| (change.kind, change.object, change.labels)) {
        Some((Kind::CLUSTER, Some(cluster), _)) if exists(&cluster) => vec![cluster],
        Some((Kind::CLUSTER, Some(_), _)) => {
            reconciler.ledger.retain(exists);
            Vec::new()
        }
        Some((Kind::CLUSTER_CLASS, Some((_, name)), _)) => {
            // Only the name counts, since a reconcile too many does no harm.
            let uses_it = |cluster: &Arc<CachedObject>| cluster.class.as_ref() == Some(&name);
            all().filter(uses_it).map(|cluster| id(&cluster)).collect()
        }
        None | Some((Kind::CLUSTER | Kind::CLUSTER_CLASS, None, _)) => {
            reconciler.ledger.retain(exists);
            all().map(|cluster| id(&cluster)).collect()
        }
        Some((kind, object, labels)) => reconciler.ledger.readers(kind, object.as_ref(), &labels),
    }
}

pub(super) fn id(cluster: &CachedObject) -> Id {
    (cluster.namespace().unwrap_or_default(), cluster.name_any())
}

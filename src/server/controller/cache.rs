//! The Clusters, or the ClusterClasses, of the management cluster.

use std::sync::Arc;

use kube::api::ApiResource;
use kube::runtime::reflector::store::Writer;
use kube::runtime::reflector::{ObjectRef, Store};
use kube::runtime::watcher::Event;
use kube::{Resource, ResourceExt};
use serde_json::Value;
use tokio::sync::broadcast;

use super::cached_object::CachedObject;
use crate::capi::kind::Kind;
use crate::capi::reader::Labels;
use crate::clients::kubernetes::api::{self, ApiServer};
use crate::clients::kubernetes::watch;

/// An object that was made, changed or deleted.
#[derive(Clone)]
pub(super) struct Change {
    pub(super) kind: Kind,
    /// Its namespace and name. `None` after a list, when any object may have changed unseen.
    pub(super) object: Option<(String, String)>,
    pub(super) labels: Labels,
}

impl Change {
    pub(super) fn announce(kind: Kind, event: &Event<impl Resource>, to: &broadcast::Sender<Self>) {
        let (object, labels) = match event {
            Event::Apply(o) | Event::Delete(o) => {
                let id = (o.namespace().unwrap_or_default(), o.name_any());
                (Some(id), o.labels().clone())
            }
            Event::InitDone => (None, Labels::new()),
            Event::Init | Event::InitApply(_) => return,
        };
        // Only the leader listens.
        let _ = to.send(Self {
            kind,
            object,
            labels,
        });
    }
}

#[derive(Clone)]
pub(super) struct Cache {
    pub(super) store: Store<CachedObject>,
    /// Part of each key, and the same whichever version is watched.
    pub(super) resource: ApiResource,
}

impl Cache {
    /// Fills in the background. A change is announced once it can be read from the cache.
    pub(super) fn start(server: ApiServer, kind: Kind, changes: broadcast::Sender<Change>) -> Self {
        let resource = api::resource("", kind.name);
        let mut writer = Writer::new(resource.clone());
        let store = writer.as_reader();
        let cache = Self { store, resource };
        let held = cache.clone();
        let handle = move |event: Event<CachedObject>| {
            if let Event::Apply(object) = &event
                && held.holds(object)
            {
                return;
            }
            writer.apply_watcher_event(&event);
            Change::announce(kind, &event, &changes);
        };
        tokio::spawn(async move { watch::follow(&server, kind, handle).await });
        cache
    }

    pub(super) fn key(&self, namespace: &str, name: &str) -> ObjectRef<CachedObject> {
        ObjectRef::new_with(name, self.resource.clone()).within(namespace)
    }

    pub(super) fn get(&self, namespace: &str, name: &str) -> Option<Arc<Value>> {
        let object = self.store.get(&self.key(namespace, name))?;
        object.value().map(Arc::new)
    }

    /// The JSON of every object, once the first list has been read.
    pub(super) async fn texts(&self) -> anyhow::Result<Vec<Arc<str>>> {
        self.store.wait_until_ready().await?;
        let all = self.store.state().into_iter();
        Ok(all.map(|object| Arc::clone(&object.json)).collect())
    }

    fn holds(&self, object: &CachedObject) -> bool {
        let key = ObjectRef::from_obj_with(object, self.resource.clone());
        self.store
            .get(&key)
            .is_some_and(|held| held.says_the_same_as(object))
    }
}

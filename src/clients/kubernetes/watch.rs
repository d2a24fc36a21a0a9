//! Watches that outlast the API server, and that wait for a kind to be installed.

use std::fmt::Debug;
use std::pin::pin;
use std::time::Duration;

use anyhow::Result;
use futures::TryStreamExt;
use kube::api::ApiResource;
use kube::runtime::watcher::{self, Event, watcher};
use kube::{Api, Resource};
use serde::de::DeserializeOwned;
use tokio::time::sleep;
use tracing::{debug, warn};

use crate::capi::kind::Kind;
use crate::clients::kubernetes::api::{self, ApiServer};

const SHORTEST_PAUSE: Duration = Duration::from_millis(500);
const LONGEST_PAUSE: Duration = Duration::from_secs(15);

/// Hands every event for `kind`, in all namespaces, to `handle`. It never ends.
///
/// Each failure starts over from discovery, since an upgrade of Cluster API changes the storage
/// version.
pub(crate) async fn follow<K>(server: &ApiServer, kind: Kind, mut handle: impl FnMut(Event<K>))
where
    K: Resource<DynamicType = ApiResource> + Clone + Debug + DeserializeOwned + Send + 'static,
{
    let mut pause = SHORTEST_PAUSE;
    loop {
        let attempt = async {
            let Some(resource) = discover(server, kind).await? else {
                debug!(kind = kind.name, "the kind is not installed");
                return anyhow::Ok(());
            };
            let all = Api::<K>::all_with(server.watch_client.clone(), &resource);
            let mut events = pin!(watcher(all, watcher::Config::default()));
            while let Some(event) = events.try_next().await? {
                // A list alone does not count: the permission to watch may still be missing.
                if matches!(event, Event::Apply(_) | Event::Delete(_)) {
                    pause = SHORTEST_PAUSE;
                }
                handle(event);
            }
            Ok(())
        };
        if let Err(error) = attempt.await {
            let error = format!("{:#}", api::explain(error));
            warn!(kind = kind.name, %error, "cannot watch; trying again");
        }
        sleep(pause).await;
        pause = LONGEST_PAUSE.min(pause * 2);
    }
}

async fn discover(server: &ApiServer, kind: Kind) -> Result<Option<ApiResource>> {
    for api_version in kind.api_versions {
        if server.serves(api_version, kind.name).await? {
            return Ok(Some(api::resource(api_version, kind.name)));
        }
    }
    Ok(None)
}

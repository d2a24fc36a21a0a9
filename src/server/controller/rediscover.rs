//! Makes Cluster API discover the extension again, so that an upgrade's handlers and schemas take
//! effect at once.
//!
//! Cluster API caches schemas for 10 minutes, under the ExtensionConfig's `resourceVersion`. An
//! edit that comes with the upgrade is too early, since the old replicas still answer. The right
//! moment is when the last of them has stopped, so each replica asks as it leaves.

use std::time::Duration;

use anyhow::{Context, Result};
use kube::Api;
use kube::api::{DynamicObject, Patch, PatchParams};
use serde_json::{Value, json};
use tokio::time::{sleep, timeout};

use crate::capi::kind::Kind;
use crate::capi::labels::FIELD_MANAGER;
use crate::clients::kubernetes::api::{self, ApiServer};
use crate::engine::hooks::EXTENSION_NAME;

const KIND: Kind = Kind::EXTENSION_CONFIG;
/// How many times to ask. One change wakes, in any order, the controller that renews the cache's
/// key and the controller that reads the cache. The second round wakes the reader after the key is
/// certain to be new.
const ROUNDS: usize = 2;
const POLL_PAUSE: Duration = Duration::from_millis(250);
/// How long to wait for Cluster API. The chart's termination grace period allows for this.
const PATIENCE: Duration = Duration::from_secs(15);

/// Removes the `Discovered` condition, which Cluster API then restores. Unlike an annotation, the
/// condition shows when Cluster API has acted, and removing it needs no permission to change where
/// the ExtensionConfig points.
pub(super) async fn request(server: &ApiServer) -> Result<()> {
    let rounds = async {
        for _ in 0..ROUNDS {
            let Some((api_version, others)) = await_condition(server).await? else {
                break;
            };
            let resource = api::resource(api_version, KIND.name);
            let configs = Api::<DynamicObject>::all_with(server.client.clone(), &resource);
            let patch = Patch::Merge(json!({"status": {"conditions": others}}));
            let params = PatchParams::apply(FIELD_MANAGER);
            let patched = configs.patch_status(EXTENSION_NAME, &params, &patch).await;
            patched.map_err(api::explain)?;
        }
        Ok(())
    };
    (timeout(PATIENCE, rounds).await).context("Cluster API is slow or down")?
}

/// The version that is served and the other conditions, or `None` without an ExtensionConfig.
async fn await_condition(server: &ApiServer) -> Result<Option<(&'static str, Vec<Value>)>> {
    for api_version in KIND.api_versions.iter().copied() {
        while let Some(config) = server
            .get(api_version, KIND.name, "", EXTENSION_NAME)
            .await?
        {
            let conditions = config["status"]["conditions"].as_array();
            let (discovered, others): (Vec<_>, Vec<_>) = (conditions.into_iter().flatten())
                .cloned()
                .partition(|condition| condition["type"] == "Discovered");
            if !discovered.is_empty() {
                return Ok(Some((api_version, others)));
            }
            sleep(POLL_PAUSE).await;
        }
    }
    Ok(None)
}

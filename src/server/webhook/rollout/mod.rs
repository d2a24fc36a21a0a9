//! The webhook that keeps machines from being replaced by surprise.
//!
//! It checks edits to a [`cluster`], and to the objects that are [`shared`] by Clusters: a class, a
//! template or topopatch's ExtensionConfig. For a guarded Cluster, it treats any edit that might
//! replace machines as a rollout, unlike the rules on a Cluster's values.

mod cluster;
mod shared;
mod tally;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use tracing::info;

use super::wire::{Request, Response};
use crate::capi::reader::Live;
use crate::capi::{Object, is_cluster};
use crate::engine::hooks::Extension;
use crate::input::files::mask_urls;

/// The warnings of an edit that is admitted, or the reason for refusing it.
type Outcome = Result<Vec<String>, String>;

pub(super) async fn review(
    extension: Arc<Extension>,
    live: Option<&dyn Live>,
    request: Request,
) -> Response {
    let object = Object(&request.object);
    let outcome = match live {
        _ if object.is_deleting() => Ok(Vec::new()),
        Some(live) if is_cluster(object.0) => cluster::review(extension, live, &request).await,
        Some(live) => shared::review(extension, live, &request, shared::TIME_LIMIT).await,
        None => Ok(vec![
            "topopatch did not check which machines this edit replaces, because it runs without \
             access to the API server"
                .to_owned(),
        ]),
    };
    match outcome {
        Ok(warnings) => {
            let warnings = warnings
                .iter()
                .map(|warning| mask_urls(warning).into_owned());
            Response::allow(request.uid).warning(warnings)
        }
        Err(reason) => {
            let (kind, namespace, name) = (object.kind(), object.namespace(), object.name());
            info!(kind, namespace, name, "refused a rollout at admission");
            Response::refuse(request.uid, &mask_urls(&reason))
        }
    }
}

//! Fetches the class of a Cluster, and the class's templates.

use std::time::Duration;

use anyhow::Result;
use futures::future::OptionFuture;
use serde_json::Value;

use super::render::Side;
use crate::analysis::stored::Reader;
use crate::capi::Cluster;
use crate::capi::reader::Live;
use crate::engine::hooks::Extension;

/// Half of the time that an API server gives a webhook by default. A late answer would count as a
/// refusal.
pub(super) const PATIENCE: Duration = Duration::from_secs(5);

/// Returns the old and the new Cluster with their classes, or `None` if neither class calls
/// topopatch.
pub(super) async fn sides(
    extension: &Extension,
    live: &dyn Live,
    old: Option<Value>,
    new: Value,
) -> Result<Option<(Option<Side>, Side)>> {
    let reader = Reader::new(live, PATIENCE);
    let is_ours = |class: &Value| extension.patches_for(class);
    let is_known_as_foreign = |cluster| {
        let cached = Cluster(cluster)
            .class()
            .and_then(|(ns, name)| live.cached_class(ns, name));
        cached.is_some_and(|class| !is_ours(&class))
    };
    if old.iter().chain([&new]).all(is_known_as_foreign) {
        return Ok(None);
    }
    let earlier = old
        .as_ref()
        .filter(|old| Cluster(old).class() != Cluster(&new).class());
    let earlier_class = match earlier {
        Some(old) => reader.class(old).await.ok().flatten(),
        None => None,
    };
    let is_leaving = earlier_class.as_ref().is_some_and(is_ours);
    let class = match reader.class(&new).await {
        // The variables that it loses are enough to judge by.
        Err(_) if is_leaving => None,
        class => class?,
    };
    if !is_leaving && !class.as_ref().is_some_and(is_ours) {
        return Ok(None);
    }
    let class = OptionFuture::from(class.map(|class| reader.with_templates(class))).await;
    let old_class = match earlier_class {
        Some(class) => Some(reader.with_templates(class).await),
        None => class.clone().filter(|_| earlier.is_none()),
    };
    let side = |cluster, class| Side { cluster, class };
    Ok(Some((
        old.map(|old| side(old, old_class)),
        side(new, class),
    )))
}

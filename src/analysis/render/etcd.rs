//! Stands in for the hold that the reconcile loop puts on a Cluster with managed etcd.

use std::rc::Rc;

use serde_json::json;

use crate::capi::labels::PAUSED;
use crate::capi::wire::BorrowedRequest;
use crate::engine::variables::etcd::{ANNOTATION, MANAGED, PENDING};
use crate::engine::variables::{BUILTIN, ClusterBuiltin, Config};

/// A manifest has no endpoints, since only the loop learns them. Only the request is changed, so
/// no pause shows in what is rendered.
pub(super) fn assume_pending(
    cluster: &ClusterBuiltin,
    configs: &[Rc<Config>],
    request: &mut BorrowedRequest,
) {
    let config = Config::of_control_plane(configs);
    let annotation = cluster.metadata.annotations.get(ANNOTATION);
    if config.and_then(|c| c.cluster_value(&MANAGED)).is_none()
        || annotation.is_some_and(|text| text != PENDING)
    {
        return;
    }
    let of_items = request.items.iter_mut().flat_map(|i| &mut i.variables);
    let variables = request.variables.iter_mut().chain(of_items);
    for builtin in variables.filter(|variable| variable.name == BUILTIN) {
        for (part, key, value) in [
            ("cluster", ANNOTATION, PENDING),
            ("controlPlane", PAUSED, ""),
        ] {
            if let Some(part) = builtin.value.to_mut().get_mut(part) {
                json_patch::merge(part, &json!({"metadata": {"annotations": {key: value}}}));
            }
        }
    }
}

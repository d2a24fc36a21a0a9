//! Models offline how topopatch's controller holds back a Cluster with managed etcd.

use std::rc::Rc;

use serde_json::json;

use crate::capi::labels::PAUSED;
use crate::capi::wire::BorrowedRequest;
use crate::engine::variables::etcd::{ANNOTATION, MANAGED, PENDING};
use crate::engine::variables::{BUILTIN, ClusterBuiltin, Config};

/// Fills in pending etcd endpoints, because only the controller learns the real ones. Only the
/// request is changed, so the rendered objects show no pause.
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

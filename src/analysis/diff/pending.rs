//! Managed etcd's endpoints, which only a management cluster knows.

use serde_json::Value;

use crate::base::diff::Difference;
use crate::base::json::items;
use crate::capi::labels::PAUSED;
use crate::engine::variables::etcd::PLACEHOLDER;

/// Whether the difference is there only because one side does not know the endpoints yet.
pub(super) fn explains(difference: &Difference, views: &[Value; 2]) -> bool {
    views.iter().any(lacks_endpoints)
        && views.iter().all(|view| !endpoints(view).is_empty())
        && matches!(
            difference.keys()[..],
            [.., "etcd", "external", "endpoints"] | [.., "annotations", PAUSED]
        )
}

pub(super) fn lacks_endpoints(control_plane: &Value) -> bool {
    endpoints(control_plane) == [PLACEHOLDER]
}

fn endpoints(control_plane: &Value) -> &[Value] {
    let cluster = &control_plane["spec"]["kubeadmConfigSpec"]["clusterConfiguration"];
    items(&cluster["etcd"]["external"]["endpoints"])
}

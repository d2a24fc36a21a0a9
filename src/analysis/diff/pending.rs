//! Managed etcd's endpoints, which only a management cluster knows.

use serde_json::Value;

use crate::base::diff::Difference;
use crate::base::json::items;
use crate::engine::variables::PAUSED;
use crate::engine::variables::etcd::PLACEHOLDER;

/// Whether the difference is there only because one side does not know the endpoints yet.
pub(super) fn explains(difference: &Difference, views: &[Value; 2]) -> bool {
    let endpoints = views.each_ref().map(|view| {
        let cluster = &view["spec"]["kubeadmConfigSpec"]["clusterConfiguration"];
        items(&cluster["etcd"]["external"]["endpoints"])
    });
    let is_pending = endpoints.map(|list| list == [PLACEHOLDER]);
    is_pending.contains(&true)
        && endpoints.iter().all(|list| !list.is_empty())
        && matches!(
            difference.keys()[..],
            [.., "etcd", "external", "endpoints"] | [.., "annotations", PAUSED]
        )
}

use serde_json::json;

use super::{
    Chart, EVERYWHERE, Halt, Release, Role, Site,
    tolerations::{CONTROL_PLANE_ROLE, plain_control_plane},
};
use crate::engine::variables::addons::NFD;

pub(super) const CHART: Chart = Chart {
    title: "Node Feature Discovery",
    description: "Labels each node with its hardware, such as its GPUs. When topopatch takes the \
        release over from CAREN, it upgrades the release once, to give its Pods the priority \
        that CAREN intends for them.",
    variable: "addons.nfd",
    providers: EVERYWHERE,
    name: "node-feature-discovery",
    version: "0.18.3",
    repository: "https://kubernetes-sigs.github.io/node-feature-discovery/charts",
    release: "node-feature-discovery",
    namespace: "node-feature-discovery",
    role: Role::Other,
    asked: |site| Some(&site.get(&NFD)?.chart),
    fill,
};

#[expect(clippy::unnecessary_wraps, reason = "the registry's signature")]
fn fill(_: &Site, release: &mut Release) -> Result<(), Halt> {
    release.carens_set = Some("node-feature-discovery");
    release.needs_privileges();
    let is_control_plane = json!({"key": CONTROL_PLANE_ROLE, "operator": "In", "values": [""]});
    let preference = json!({"weight": 1, "preference": {"matchExpressions": [is_control_plane]}});
    let placement = json!({
        "tolerations": [plain_control_plane()],
        "affinity": {"nodeAffinity": {"preferredDuringSchedulingIgnoredDuringExecution": [preference]}},
    });
    release.values = json!({
        "priorityClassName": "system-node-critical",
        "master": placement,
        "gc": placement,
        "worker": {
            "config": {"sources": {"pci": {"deviceLabelFields": ["class", "vendor"]}}},
            "tolerations": [{"operator": "Exists"}],
        },
    });
    release.values["master"]["extraLabelNs"] = json!(["nvidia.com", "beta.amd.com", "amd.com"]);
    Ok(())
}

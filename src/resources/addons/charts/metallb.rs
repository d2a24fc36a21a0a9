use serde_json::{Value, json};

use super::{
    Chart, EVERYWHERE, Halt, Release, Role, Site,
    tolerations::{any_eviction, any_node, control_plane, critical},
};
use crate::engine::variables::addons::SERVICE_LOAD_BALANCER;

pub(super) const CHART: Chart = Chart {
    title: "MetalLB",
    description: "Gives each Service of the type `LoadBalancer` an address from \
        `configuration.addressRanges`, and announces it on the nodes' subnet. Uninstalling it \
        deletes its CRDs, and with them every address pool.",
    variable: "addons.serviceLoadBalancer",
    providers: EVERYWHERE,
    name: "metallb",
    version: "0.15.3",
    repository: "https://metallb.github.io/metallb",
    release: "metallb",
    namespace: "metallb-system",
    role: Role::Other,
    asked: |site| Some(&site.get(&SERVICE_LOAD_BALANCER)?.chart),
    fill,
};

#[expect(clippy::unnecessary_wraps, reason = "the registry's signature")]
fn fill(site: &Site, release: &mut Release) -> Result<(), Halt> {
    const PRIORITY: &str = "system-cluster-critical";
    release.needs_privileges();
    release.values = json!({
        "controller": {"priorityClassName": PRIORITY, "tolerations": [control_plane(), critical(), any_eviction()]},
        "speaker": {
            "priorityClassName": PRIORITY,
            "tolerations": [any_node(), critical(), any_eviction()],
            "frr": {"image": {"tag": "9.1.3"}},
        },
    });
    let balancer = site.get(&SERVICE_LOAD_BALANCER);
    if let Some(configuration) = balancer.and_then(|balancer| balancer.configuration.as_ref()) {
        let ranges = configuration.address_ranges.iter();
        let ranges: Value = ranges
            .map(|range| format!("{}-{}", range.start, range.end))
            .collect();
        let object = |kind, spec| {
            json!({
                "apiVersion": "metallb.io/v1beta1",
                "kind": kind,
                "metadata": {"name": "metallb", "namespace": CHART.namespace},
                "spec": spec,
            })
        };
        release.config = vec![
            object("IPAddressPool", json!({"addresses": ranges})),
            object("L2Advertisement", json!({"ipAddressPools": ["metallb"]})),
        ];
    }
    Ok(())
}

use serde_json::{Value, json};

use super::{Chart, Halt, Release, Role, Site};
use crate::engine::item::Base;
use crate::engine::variables::addons::{CNI, CniProvider};

pub(super) const CHART: Chart = Chart {
    title: "Calico",
    description: "Provides the Pod network, routed with BGP, with one IP pool for each of the \
        Cluster's Pod ranges. It uses IP-in-IP on EC2, and no encapsulation elsewhere. It needs \
        kube-proxy, and uses nftables if kube-proxy's mode is `nftables`.",
    variable: "addons.cni",
    providers: &["nutanix", "aws", "docker"],
    name: "tigera-operator",
    version: "v3.31.4",
    repository: "https://docs.tigera.io/calico/charts",
    release: "tigera-operator",
    namespace: "tigera-operator",
    role: Role::Network,
    asked: |site| {
        site.get(&CNI)
            .filter(|cni| cni.provider == CniProvider::Calico)
            .map(|cni| &cni.chart)
    },
    fill,
};

#[expect(clippy::unnecessary_wraps, reason = "the registry's signature")]
fn fill(site: &Site, release: &mut Release) -> Result<(), Halt> {
    release.carens_set = Some("calico-cni-installation");
    release.needs_privileges();
    // EC2 drops a packet whose address is not the instance's own.
    let encapsulation = if site.provider() == "aws" {
        "IPIP"
    } else {
        "None"
    };
    let pool = |range| json!({"cidr": range, "encapsulation": encapsulation, "natOutgoing": "Enabled", "nodeSelector": "all()"});
    let mut network = json!({"ipPools": site.network.pods.iter().map(pool).collect::<Value>()});
    if site.provider() != Base::DOCKER {
        network["bgp"] = json!("Enabled");
    }
    if site.config.kube_proxy_mode() == "nftables" {
        network["linuxDataplane"] = json!("Nftables");
    }
    release.values = json!({"installation": {
        "cni": {"type": "Calico"},
        "nodeMetricsPort": 9091,
        "typhaMetricsPort": 9093,
        "registry": "quay.io/",
        "calicoNetwork": network,
    }});
    Ok(())
}

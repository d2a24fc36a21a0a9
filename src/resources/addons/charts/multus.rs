use serde_json::json;

use super::{Chart, DEFAULTS, EVERYWHERE, Halt, Release, Role, Site};
use crate::engine::item::Base;
use crate::engine::variables::addons::{CNI, ChartSettings, CniProvider};
use crate::engine::variables::aws::EKS;

pub(super) const CHART: Chart = Chart {
    title: "Multus",
    description: "Attaches Pods to additional networks. It starts once the socket of Cilium or \
        Flow exists. On Nutanix and EKS it is installed with either plugin, unless `multus` is \
        false.",
    variable: "addons.cni.multus",
    providers: EVERYWHERE,
    name: "multus",
    version: "0.1.1",
    repository: "https://mesosphere.github.io/charts/stable/",
    release: "multus",
    namespace: "kube-system",
    role: Role::Other,
    asked,
    fill,
};

fn asked<'a>(site: &Site<'a>) -> Option<&'a ChartSettings> {
    let cni = site
        .get(&CNI)
        .filter(|cni| cni.provider != CniProvider::Calico)?;
    let is_usual = cni.chart.is_installed() && [Base::NUTANIX, EKS].contains(&site.provider());
    cni.multus.unwrap_or(is_usual).then_some(DEFAULTS)
}

#[expect(clippy::unnecessary_wraps, reason = "the registry's signature")]
fn fill(site: &Site, release: &mut Release) -> Result<(), Halt> {
    const VOLUME: &str = "cni-readiness-sock";
    let socket = match site.get(&CNI).map(|cni| cni.provider) {
        Some(CniProvider::Flow) => "/var/run/ovn-kubernetes/cni/ovn-cni-server.sock",
        _ => "/run/cilium/cilium.sock",
    };
    release.values = json!({
        // With the chart's memory limit, Multus is killed when many Pods start at once.
        "resources": {"limits": {"memory": null}},
        "daemonConfig": {"readinessIndicatorFile": socket},
        "volumes": [{"name": VOLUME, "hostPath": {"path": socket, "type": "Socket"}}],
        "volumeMounts": [{"name": VOLUME, "mountPath": socket, "readOnly": true}],
    });
    Ok(())
}

use serde_json::{Value, json};

use super::{Chart, EVERYWHERE, Halt, Release, Role, Site};
use crate::base::finding::Finding;
use crate::base::json;
use crate::engine::variables::addons::{CNI, Cni, CniProvider};
use crate::engine::variables::aws::EKS;
use crate::resources::addons::release::merge;

pub(crate) const CHART: Chart = Chart {
    title: "Cilium",
    description: "Provides the Pod network, with Hubble. With `kubeProxy.mode: disabled` it \
        replaces kube-proxy, and topopatch deletes any kube-proxy that still runs. On EKS, Pods \
        get addresses from the VPC, and Amazon's own plugin is removed. Before a new version is \
        installed, each node pulls its images. The template in `values.sourceRef` can use \
        `.Provider`, `.ControlPlaneEndpoint.Host`, `.ControlPlaneEndpoint.Port` and \
        `.EnableKubeProxyReplacement`.",
    variable: "addons.cni",
    providers: EVERYWHERE,
    name: "cilium",
    version: "1.19.4",
    repository: "https://helm.cilium.io/",
    release: "cilium",
    namespace: "kube-system",
    role: Role::Network,
    asked: |site| {
        site.get(&CNI)
            .filter(|cni| cni.provider == CniProvider::Cilium)
            .map(|cni| &cni.chart)
    },
    fill,
};

fn fill(site: &Site, release: &mut Release) -> Result<(), Halt> {
    release.carens_set = Some("cilium-cni-installation");
    let (host, port) = site.endpoint();
    let replaces_kube_proxy = site.config.kube_proxy_mode() == "disabled";
    if let Some(name) = site.get(&CNI).and_then(Cni::values_source) {
        let data = json!({
            "Provider": site.provider(),
            "ControlPlaneEndpoint": {"Host": host, "Port": port},
            "EnableKubeProxyReplacement": replaces_kube_proxy,
        });
        release.values = site.templated_values(release, name, &data)?;
        return Ok(());
    }
    // A mirror may give an image another digest.
    let by_tag = json!({"useDigest": false});
    release.values = json!({
        "k8sServiceHost": host.strip_prefix("https://").unwrap_or(host),
        "k8sServicePort": port.to_string(),
        "ipam": {"mode": "kubernetes"},
        // Istio needs both.
        "cni": {"exclusive": false},
        "socketLB": {"hostNamespaceOnly": true},
        "image": by_tag,
        "operator": {"image": by_tag},
        "certgen": {"image": by_tag},
        "envoy": {"image": by_tag},
        "hubble": {
            "enabled": true,
            "tls": {"auto": {"enabled": true, "method": "cronJob", "certValidityDuration": 60, "schedule": "0 0 1 * *"}},
            "relay": {
                "enabled": true,
                "image": by_tag,
                "tls": {"server": {"enabled": true, "mtls": true}},
                "priorityClassName": "system-cluster-critical",
            },
        },
    });
    if replaces_kube_proxy {
        let replacement = json!({
            "kubeProxyReplacement": true,
            "tunnelProtocol": "geneve",
            "loadBalancer": {"mode": "dsr", "dsrDispatch": "geneve"},
        });
        merge(&mut release.values, &replacement);
    } else if site.provider() != EKS {
        // The EKS images lack this plugin.
        release.values["cni"]["chainingMode"] = json!("portmap");
    }
    if site.provider() == EKS {
        let eni = json!({
            "ipam": {"mode": "eni"},
            "eni": {"enabled": true, "awsReleaseExcessIPs": true},
            "routingMode": "native",
            "endpointRoutes": {"enabled": true},
            "enableIPv4Masquerade": false,
        });
        merge(&mut release.values, &eni);
    }
    Ok(())
}

/// Checks the final values, after the user's values have been merged in.
pub(super) fn check(site: &Site, release: &Release) -> Option<Finding> {
    let is_broken = site.config.kube_proxy_mode() == "disabled" && !replaces_kube_proxy(release);
    let message = "must give Cilium kubeProxyReplacement: true, since kube-proxy is disabled";
    is_broken.then(|| site.refuse(release, "", message))
}

pub(crate) fn replaces_kube_proxy(release: &Release) -> bool {
    let setting = &release.values["kubeProxyReplacement"];
    *setting == true || *setting == "true"
}

/// The values of a second release of the chart, which only pulls its images onto each node.
pub(crate) fn preflight_values(release: &Release) -> Value {
    let image = |path| {
        let mut image = json::get(&release.values, path)
            .cloned()
            .unwrap_or_default();
        merge(&mut image, &json!({"useDigest": false}));
        image
    };
    let mut values = json!({
        "agent": false,
        "operator": {"enabled": false},
        "preflight": {"enabled": true, "image": image("image"), "envoy": {"image": image("envoy.image")}},
    });
    for key in ["k8sServiceHost", "k8sServicePort"] {
        let value = release
            .values
            .get(key)
            .filter(|_| replaces_kube_proxy(release));
        json::set_some(&mut values, key, value.cloned());
    }
    values
}

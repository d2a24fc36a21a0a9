use std::net::IpAddr;

use serde_json::{Value, json};

use super::{
    Chart, EVERYWHERE, Halt, Release, Role, Site, registry_certificates,
    tolerations::{CONTROL_PLANE_ROLE, control_plane},
};
use crate::base::scalars::fingerprint;
use crate::engine::generators::containerd::registries::addon_address;
use crate::engine::variables::registries::REGISTRY_ADDON;

pub(super) const CHART: Chart = Chart {
    title: "The registry",
    description: "An image registry on the control plane machines, which nodes use as a mirror. \
        It asks for no login, so any Pod that can reach it can push an image that nodes will run. \
        Use it only in a cluster whose workloads you trust. \
        topopatch creates a CA for each Cluster in the Secret `<cluster>-registry-addon-signer`, \
        and renews the registry's certificate when a third of its two years is left. If \
        `<cluster>-registry-addon-ca` exists without that Secret, topopatch issues no \
        certificate.",
    variable: "addons.registry",
    providers: EVERYWHERE,
    name: "docker-registry",
    version: "2.3.5",
    repository: "https://mesosphere.github.io/charts/staging/",
    release: "cncf-distribution-registry",
    namespace: "registry-system",
    role: Role::Other,
    asked: |site| Some(&site.get(&REGISTRY_ADDON)?.chart),
    fill,
};

const TLS_SECRET: &str = "registry-tls";
const REPLICAS: usize = 2;

fn fill(site: &Site, release: &mut Release) -> Result<(), Halt> {
    let address = addon_address(&site.network);
    let address = address.ok_or_else(|| {
        site.refuse(
            release,
            "",
            "needs a range for Services with at least 21 addresses",
        )
    })?;
    let own = json!({CHART.release: "true"});
    let on_control_plane =
        json!({"matchExpressions": [{"key": CONTROL_PLANE_ROLE, "operator": "Exists"}]});
    let apart = json!({
        "weight": 100,
        "podAffinityTerm": {"labelSelector": {"matchLabels": own}, "topologyKey": "kubernetes.io/hostname"},
    });
    release.values = json!({
        "replicaCount": REPLICAS,
        "persistence": {"enabled": true, "size": "100Gi"},
        "service": {"type": "ClusterIP", "port": 443, "clusterIP": address},
        "tlsSecretName": TLS_SECRET,
        "tolerations": [control_plane()],
        "podLabels": own,
        "resources": resources(["100m", "256Mi"], ["250m", "384Mi"]),
        "statefulSet": {
            "enabled": true,
            "syncer": {"interval": "2m", "resources": resources(["25m", "50Mi"], ["100m", "75Mi"])},
        },
        "affinity": {
            "nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [on_control_plane]}},
            "podAntiAffinity": {"preferredDuringSchedulingIgnoredDuringExecution": [apart]},
        },
    });
    if let Some(content) = registry_certificates::keep(site, release, &names(address))? {
        // The registry reads its certificate only as it starts.
        if let Some(certificate) = content["data"]["tls.crt"].as_str() {
            release.values["podAnnotations"] =
                json!({"topopatch.io/certificate": fingerprint(certificate.as_bytes())});
        }
        release.add_secret(CHART.namespace, TLS_SECRET, content);
    }
    Ok(())
}

fn resources(requests: [&str; 2], limits: [&str; 2]) -> Value {
    let amounts = |[cpu, memory]: [&str; 2]| json!({"cpu": cpu, "memory": memory});
    json!({"requests": amounts(requests), "limits": amounts(limits)})
}

/// Every name by which nodes and replicas reach the registry.
fn names(address: IpAddr) -> Vec<String> {
    let (service, namespace) = (format!("{}-{}", CHART.release, CHART.name), CHART.namespace);
    let pods = (0..REPLICAS).map(|number| format!("{service}-{number}"));
    let in_dns = pods
        .clone()
        .map(|pod| format!("{pod}.{service}-headless"))
        .chain([service.clone()]);
    let in_dns = in_dns.flat_map(|name| {
        ["", ".svc", ".svc.cluster.local"].map(|end| format!("{name}.{namespace}{end}"))
    });
    let bare = [address.to_string(), "127.0.0.1".to_owned(), service.clone()];
    bare.into_iter().chain(pods).chain(in_dns).collect()
}

use serde_json::{Value, json};

use super::{Chart, DEFAULTS, EVERYWHERE, Halt, Release, Role, Site, WITHHELD, tolerations};
use crate::engine::item::Base;
use crate::engine::variables::addons::AUTOSCALER;
use crate::resources::addons::proxies;
use crate::resources::addons::release::merge;

pub(super) const CHART: Chart = Chart {
    title: "The cluster autoscaler",
    description: "Scales the pools that have Cluster API's annotations for a minimum and a \
        maximum size. It runs in the management cluster, in the Cluster's namespace, as the \
        release `ca-<id>`. It therefore needs `topopatch serve --management-cluster`, and only \
        the flags of `serve` can set its chart and values.",
    variable: "addons.clusterAutoscaler",
    providers: EVERYWHERE,
    name: "cluster-autoscaler",
    version: "9.56.0",
    repository: "https://kubernetes.github.io/autoscaler",
    release: "cluster-autoscaler",
    namespace: "",
    role: Role::Autoscaler,
    asked: |site| {
        site.get(&AUTOSCALER)
            .filter(|autoscaler| autoscaler.install != Some(false))
            .map(|_| DEFAULTS)
    },
    fill,
};

/// The autoscaler settings that the operator of the management cluster has chosen. A tenant cannot
/// set any of them.
#[derive(Clone, Default)]
pub(crate) struct Autoscaler {
    pub(crate) management_cluster: Option<ManagementCluster>,
    pub(crate) repository: Option<String>,
    pub(crate) version: Option<String>,
    pub(crate) values: Option<Value>,
}

/// The Cluster that describes the management cluster itself.
#[derive(Clone)]
pub(crate) struct ManagementCluster {
    pub(crate) namespace: String,
    pub(crate) name: String,
}

fn fill(site: &Site, release: &mut Release) -> Result<(), Halt> {
    let subject = site.subject;
    let chosen = &subject.autoscaler;
    if chosen.management_cluster.is_none() && !subject.is_offline {
        let message = "the autoscaler runs in the management cluster, but topopatch does not know \
            which Cluster represents the management cluster";
        let help = "set the chart's autoscaler.managementCluster, or serve's --management-cluster";
        return Err(WITHHELD
            .at(release.place.clone(), message)
            .help(help)
            .into());
    }
    // A release that CAREN made keeps its name.
    let installed = proxies::autoscaler(subject, site.observed);
    let installed =
        installed.and_then(|proxy| proxy["spec"]["releaseName"].as_str()?.strip_prefix("ca-"));
    let id = installed.map_or_else(|| subject.id(), str::to_owned);
    let (name, namespace) = (&subject.cluster.name, &subject.cluster.namespace);
    release.name = format!("ca-{id}");
    release.namespace.clone_from(namespace);
    let templates = match site.provider() {
        Base::NUTANIX => "nutanixmachinetemplates",
        Base::DOCKER => "dockermachinetemplates",
        _ => "awsmachinetemplates",
    };
    release.values = json!({
        "fullnameOverride": format!("cluster-autoscaler-{id}"),
        "cloudProvider": "clusterapi",
        "tolerations": [tolerations::plain_control_plane()],
        "extraArgs": {"enforce-node-group-min-size": true},
        // The chart's default image, 1.35.0, fails with Cluster API's v1beta2.
        "image": {"tag": "v1.34.3"},
        "autoDiscovery": {"clusterName": name, "labels": [{"namespace": namespace}]},
        "clusterAPIMode": "kubeconfig-incluster",
        "clusterAPIWorkloadKubeconfigPath": "/cluster/kubeconfig",
        "extraVolumeSecrets": {"kubeconfig": {
            "name": format!("{name}-kubeconfig"),
            "mountPath": "/cluster",
            "readOnly": true,
            "items": [{"key": "value", "path": "kubeconfig"}],
        }},
        "rbac": {
            "clusterScoped": false,
            // To scale a pool up from zero, the autoscaler must know the size of its machines.
            "additionalRules": [{
                "apiGroups": ["infrastructure.cluster.x-k8s.io"],
                "resources": [templates],
                "verbs": ["get", "list", "watch"],
            }],
        },
    });
    if let Some(url) = &chosen.repository {
        release.repository.url.clone_from(url);
    }
    if let Some(version) = &chosen.version {
        release.version.clone_from(version);
        release.is_pinned = true;
    }
    if let Some(values) = &chosen.values {
        merge(&mut release.values, values);
    }
    Ok(())
}

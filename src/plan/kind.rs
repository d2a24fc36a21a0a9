//! The kinds of object that topopatch reads in a management cluster.

use serde_json::Value;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Kind {
    pub(crate) name: &'static str,
    /// The first that a management cluster serves is the one it stores. Any other would need a
    /// conversion webhook, which is down whenever Cluster API is.
    pub(crate) api_versions: &'static [&'static str],
}

const CORE: &[&str] = &["cluster.x-k8s.io/v1beta2", "cluster.x-k8s.io/v1beta1"];
const ADDONS: &[&str] = &[
    "addons.cluster.x-k8s.io/v1beta2",
    "addons.cluster.x-k8s.io/v1beta1",
];

impl Kind {
    pub(crate) const CLUSTER: Self = Self::new("Cluster", CORE);
    pub(crate) const CLUSTER_CLASS: Self = Self::new("ClusterClass", CORE);
    pub(crate) const SECRET: Self = Self::new("Secret", &["v1"]);
    pub(crate) const CONFIG_MAP: Self = Self::new("ConfigMap", &["v1"]);
    pub(crate) const RESOURCE_SET: Self = Self::new("ClusterResourceSet", ADDONS);
    pub(crate) const HELM_CHART_PROXY: Self =
        Self::new("HelmChartProxy", &["addons.cluster.x-k8s.io/v1alpha1"]);
    pub(crate) const NUTANIX_CLUSTER: Self = Self::new(
        "NutanixCluster",
        &["infrastructure.cluster.x-k8s.io/v1beta1"],
    );

    /// Every kind that a plan may ask for, and that the loop therefore watches.
    pub(crate) const PLANNED_FROM: [Self; 5] = [
        Self::SECRET,
        Self::CONFIG_MAP,
        Self::RESOURCE_SET,
        Self::HELM_CHART_PROXY,
        Self::NUTANIX_CLUSTER,
    ];

    pub(crate) fn matches(self, object: &Value) -> bool {
        object["kind"] == self.name && self.api_versions.iter().any(|v| object["apiVersion"] == *v)
    }

    const fn new(name: &'static str, api_versions: &'static [&'static str]) -> Self {
        Self { name, api_versions }
    }
}

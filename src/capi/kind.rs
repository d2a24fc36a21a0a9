//! The kinds of object that topopatch reads in a management cluster.

use serde_json::Value;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Kind {
    pub(crate) name: &'static str,
    /// The API versions to try. The first one that a management cluster serves is its storage
    /// version. Any other would need a conversion webhook, which is down whenever Cluster API is.
    pub(crate) api_versions: &'static [&'static str],
}

const CORE: &[&str] = &["cluster.x-k8s.io/v1beta2", "cluster.x-k8s.io/v1beta1"];
const ADDONS: &[&str] = &[
    "addons.cluster.x-k8s.io/v1beta2",
    "addons.cluster.x-k8s.io/v1beta1",
];
const BOOTSTRAP: &[&str] = &[
    "bootstrap.cluster.x-k8s.io/v1beta2",
    "bootstrap.cluster.x-k8s.io/v1beta1",
];
const CONTROL_PLANE: &[&str] = &[
    "controlplane.cluster.x-k8s.io/v1beta2",
    "controlplane.cluster.x-k8s.io/v1beta1",
];
const HELM: &[&str] = &["addons.cluster.x-k8s.io/v1alpha1"];
const NUTANIX: &[&str] = &["infrastructure.cluster.x-k8s.io/v1beta1"];
const RUNTIME: &[&str] = &[
    "runtime.cluster.x-k8s.io/v1beta2",
    "runtime.cluster.x-k8s.io/v1alpha1",
];

impl Kind {
    pub(crate) const CLUSTER: Self = Self::new("Cluster", CORE);
    pub(crate) const CLUSTER_CLASS: Self = Self::new("ClusterClass", CORE);
    pub(crate) const SECRET: Self = Self::new("Secret", &["v1"]);
    pub(crate) const CONFIG_MAP: Self = Self::new("ConfigMap", &["v1"]);
    pub(crate) const RESOURCE_SET: Self = Self::new("ClusterResourceSet", ADDONS);
    pub(crate) const HELM_CHART_PROXY: Self = Self::new("HelmChartProxy", HELM);
    pub(crate) const HELM_RELEASE_PROXY: Self = Self::new("HelmReleaseProxy", HELM);
    pub(crate) const NAMESPACE: Self = Self::new("Namespace", &["v1"]);
    pub(crate) const EKS_CONTROL_PLANE: Self = Self::new(
        "AWSManagedControlPlane",
        &["controlplane.cluster.x-k8s.io/v1beta2"],
    );
    pub(crate) const NUTANIX_CLUSTER: Self = Self::new("NutanixCluster", NUTANIX);
    pub(crate) const NUTANIX_MACHINE: Self = Self::new("NutanixMachine", NUTANIX);
    pub(crate) const NUTANIX_TEMPLATE: Self = Self::new("NutanixMachineTemplate", NUTANIX);
    pub(crate) const MACHINE: Self = Self::new("Machine", CORE);
    pub(crate) const CONTROL_PLANE: Self = Self::new("KubeadmControlPlane", CONTROL_PLANE);
    pub(crate) const KUBEADM_CONFIG: Self = Self::new("KubeadmConfig", BOOTSTRAP);
    pub(crate) const ETCDADM_CLUSTER: Self =
        Self::new("EtcdadmCluster", &["etcdcluster.cluster.x-k8s.io/v1beta1"]);
    pub(crate) const ETCDADM_CONFIG: Self =
        Self::new("EtcdadmConfig", &["bootstrap.cluster.x-k8s.io/v1beta1"]);
    pub(crate) const EXTENSION_CONFIG: Self = Self::new("ExtensionConfig", RUNTIME);

    /// These are read in workload clusters.
    pub(crate) const DAEMON_SET: Self = Self::new("DaemonSet", &["apps/v1"]);
    pub(crate) const DEPLOYMENT: Self = Self::new("Deployment", &["apps/v1"]);
    pub(crate) const INGRESS: Self = Self::new("Ingress", &["networking.k8s.io/v1"]);
    pub(crate) const SERVICE: Self = Self::new("Service", &["v1"]);

    /// The kinds that a plan may ask for, and that the controller therefore watches. A plan also
    /// asks for a Machine's NutanixMachine or KubeadmConfig, but only to see what they were created
    /// with.
    pub(crate) const PLANNED_FROM: [Self; 14] = [
        Self::SECRET,
        Self::CONFIG_MAP,
        Self::RESOURCE_SET,
        Self::HELM_CHART_PROXY,
        Self::HELM_RELEASE_PROXY,
        Self::EXTENSION_CONFIG,
        Self::NAMESPACE,
        Self::EKS_CONTROL_PLANE,
        Self::NUTANIX_CLUSTER,
        Self::NUTANIX_TEMPLATE,
        Self::MACHINE,
        Self::CONTROL_PLANE,
        Self::ETCDADM_CLUSTER,
        Self::ETCDADM_CONFIG,
    ];

    pub(crate) fn matches(self, object: &Value) -> bool {
        object["kind"] == self.name && self.api_versions.iter().any(|v| object["apiVersion"] == *v)
    }

    const fn new(name: &'static str, api_versions: &'static [&'static str]) -> Self {
        Self { name, api_versions }
    }
}

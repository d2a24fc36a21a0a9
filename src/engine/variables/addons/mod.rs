//! The add-ons that a Cluster may describe. `resources::addons` installs them.

mod chart;
mod network;
mod storage;

use std::net::Ipv4Addr;

use schemars::JsonSchema;
use serde::Deserialize;

use super::nutanix::TrustBundle;
use super::registries::{REFERENCE, REGISTRY_ADDON};
use super::secret::Credentials;
use super::{Definition, Variable};
pub(crate) use chart::{CHART_REPOSITORY, CUSTOM, ChartRepository, ChartSettings, Strategy};
pub(crate) use network::{CNI, Cni, CniProvider};
pub(crate) use storage::{CSI, CsiProvider, ReclaimPolicy};

pub(crate) const AUTOSCALER: Variable<ClusterAutoscaler> =
    Variable::cluster("addons.clusterAutoscaler");
pub(crate) const AWS_CCM: Variable<Ccm> = Variable::cluster("addons.ccm");
pub(crate) const COSI: Variable<Cosi> = Variable::cluster("addons.cosi");
pub(crate) const INGRESS: Variable<Ingress> = Variable::cluster("addons.ingress");
pub(crate) const KONNECTOR: Variable<KonnectorAgent> = Variable::cluster("addons.konnectorAgent");
pub(crate) const NFD: Variable<Nfd> = Variable::cluster("addons.nfd");
pub(crate) const NUTANIX_CCM: Variable<NutanixCcm> = Variable::cluster("addons.ccm");
pub(crate) const SERVICE_LOAD_BALANCER: Variable<ServiceLoadBalancer> =
    Variable::cluster("addons.serviceLoadBalancer");

/// The add-ons that a Cluster can have on any infrastructure.
pub(crate) const ANY: &[Definition] = &[CHART_REPOSITORY.definition, CUSTOM.definition];

/// The further add-ons that all the providers below accept.
pub(crate) const COMMON: &[Definition] = &[
    AUTOSCALER.definition,
    NFD.definition,
    REGISTRY_ADDON.definition,
    SERVICE_LOAD_BALANCER.definition,
];

pub(crate) const NUTANIX: &[Definition] = &[
    NUTANIX_CCM.definition,
    network::WITH_FLOW.definition,
    COSI.definition,
    storage::ON_NUTANIX.definition,
    KONNECTOR.definition,
];

pub(crate) const AWS: &[Definition] = &[
    AWS_CCM.definition,
    CNI.definition,
    storage::ON_AWS.definition,
    INGRESS.definition,
];

pub(crate) const EKS: &[Definition] = &[
    CNI.definition,
    storage::ON_EKS.definition,
    INGRESS.definition,
];

pub(crate) const DOCKER: &[Definition] = &[
    CNI.definition,
    COSI.definition,
    storage::ON_DOCKER.definition,
];

/// EKS and Docker need no cloud controller manager, but CAREN lets their Clusters name one.
pub(crate) const NEEDLESS: &[Definition] = &[AWS_CCM.definition];

/// The cloud controller manager, without which nodes on EC2 stay tainted. EKS and Docker need none.
#[derive(Debug, Deserialize, JsonSchema)]
pub(crate) struct Ccm {
    pub(crate) credentials: Option<Credentials>,
    pub(crate) strategy: Strategy,
    #[serde(flatten)]
    pub(crate) chart: ChartSettings,
}

/// The Nutanix cloud controller manager, without which nodes stay tainted. topopatch delivers it
/// through a ClusterResourceSet, whatever `strategy` says.
#[derive(Debug, Deserialize, JsonSchema)]
pub(crate) struct NutanixCcm {
    /// The CCM's Prism Central account. It should be read-only, because the Secret's key
    /// `credentials` is copied to `kube-system` in the workload cluster.
    pub(crate) credentials: Option<Credentials>,
    /// The CCM's image. The default is
    /// `ghcr.io/nutanix-cloud-native/cloud-provider-nutanix/controller:v0.7.0`, or the tag `v0.6.1`
    /// under the `-v1` handlers.
    #[schemars(length(max = 512), pattern(REFERENCE))]
    pub(crate) image: Option<String>,
    /// CA certificates with which the CCM and the Konnector agent verify Prism Central: a PEM file,
    /// encoded as base64. It takes the place of `prismCentralEndpoint.additionalTrustBundle`, and the
    /// Nutanix provider does not see it.
    #[serde(rename = "additionalTrustBundle")]
    #[schemars(with = "Option<String>", length(min = 1, max = 1_048_576))]
    #[schemars(extend("format" = "byte", "x-since" = 2))]
    pub(crate) trust_bundle: Option<TrustBundle>,
    /// Set to `false` to manage the add-on yourself. If topopatch has already installed it, it
    /// stays installed.
    install: Option<bool>,
    #[expect(dead_code, reason = "there is one way to deliver it")]
    strategy: Strategy,
}

impl NutanixCcm {
    pub(crate) fn is_installed(&self) -> bool {
        self.install != Some(false)
    }
}

/// The cluster autoscaler. It runs in the management cluster, so only the flags of `topopatch
/// serve` choose its chart and its values.
#[derive(Debug, Deserialize, JsonSchema)]
pub(crate) struct ClusterAutoscaler {
    pub(crate) strategy: Strategy,
    /// Set to `false` to manage the add-on yourself. If topopatch has already installed it, it
    /// stays installed.
    #[schemars(extend("x-since" = 2))]
    pub(crate) install: Option<bool>,
}

/// Node Feature Discovery.
#[derive(Debug, Deserialize, JsonSchema)]
pub(crate) struct Nfd {
    pub(crate) strategy: Strategy,
    #[serde(flatten)]
    pub(crate) chart: ChartSettings,
}

/// The object storage controller.
#[derive(Debug, Deserialize, JsonSchema)]
pub(crate) struct Cosi {
    #[expect(dead_code, reason = "there is only one")]
    strategy: HelmOnly,
    #[serde(flatten)]
    pub(crate) chart: ChartSettings,
}

/// How the add-on is delivered.
#[derive(Debug, Deserialize, JsonSchema)]
#[schemars(extend("default" = "HelmAddon"))]
enum HelmOnly {
    HelmAddon,
}

/// The ingress controller.
#[derive(Debug, Deserialize, JsonSchema)]
pub(crate) struct Ingress {
    /// The ingress controller to install.
    #[expect(dead_code, reason = "there is only one")]
    provider: IngressProvider,
    #[serde(flatten)]
    pub(crate) chart: ChartSettings,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
enum IngressProvider {
    AwsLbController,
}

/// The agent that registers the cluster with Prism Central. Its Secret has the keys `username` and
/// `password`, and is copied into the workload cluster.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct KonnectorAgent {
    pub(crate) credentials: Option<Credentials>,
    /// Whether the agent gives Prism Central the cluster's kubeconfig.
    #[schemars(extend("default" = true))]
    pub(crate) enable_kubeconfig_upload: bool,
    #[serde(flatten)]
    pub(crate) chart: ChartSettings,
}

/// Addresses for Services of type `LoadBalancer`.
#[derive(Debug, Deserialize, JsonSchema)]
pub(crate) struct ServiceLoadBalancer {
    /// The load balancer.
    #[expect(dead_code, reason = "there is only one")]
    provider: LoadBalancerProvider,
    pub(crate) configuration: Option<LoadBalancerConfiguration>,
    #[serde(flatten)]
    pub(crate) chart: ChartSettings,
}

#[derive(Debug, Deserialize, JsonSchema)]
enum LoadBalancerProvider {
    #[serde(rename = "MetalLB")]
    MetalLb,
}

/// The load balancer's settings.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct LoadBalancerConfiguration {
    /// The address ranges for Services. They must not include the address of Prism Central.
    #[schemars(length(min = 1, max = 10))]
    pub(crate) address_ranges: Vec<AddressRange>,
}

#[derive(Debug, Deserialize, JsonSchema)]
pub(crate) struct AddressRange {
    /// The first address.
    pub(crate) start: Ipv4Addr,
    /// The last address.
    pub(crate) end: Ipv4Addr,
}

//! CAREN's add-ons, which a Cluster may describe although topopatch does not install them.

#![expect(dead_code, reason = "most of these types exist only for their schemas")]

use std::collections::BTreeMap;
use std::net::Ipv4Addr;

use schemars::JsonSchema;
use serde::Deserialize;

use super::secret::Credentials;
use super::{Definition, Variable};

pub(crate) const SERVICE_LOAD_BALANCER: Variable<ServiceLoadBalancer> =
    Variable::cluster("addons.serviceLoadBalancer");

/// The add-ons that a Nutanix Cluster may hold.
pub(crate) const NUTANIX: &[Definition] = &[
    Variable::<Ccm>::cluster("addons.ccm").definition,
    Variable::<ClusterAutoscaler>::cluster("addons.clusterAutoscaler").definition,
    Variable::<Cni>::cluster("addons.cni").definition,
    Variable::<Cosi>::cluster("addons.cosi").definition,
    Variable::<Csi>::cluster("addons.csi").definition,
    Variable::<KonnectorAgent>::cluster("addons.konnectorAgent").definition,
    Variable::<Nfd>::cluster("addons.nfd").definition,
    super::registries::REGISTRY_ADDON.definition,
    SERVICE_LOAD_BALANCER.definition,
];

/// How CAREN delivers the add-on.
#[derive(Debug, Deserialize, JsonSchema)]
#[schemars(extend("default" = "HelmAddon"))]
enum Strategy {
    ClusterResourceSet,
    HelmAddon,
}

/// How CAREN delivers the add-on.
#[derive(Debug, Deserialize, JsonSchema)]
#[schemars(extend("default" = "HelmAddon"))]
enum HelmOnly {
    HelmAddon,
}

/// The cloud controller manager.
#[derive(Debug, Deserialize, JsonSchema)]
struct Ccm {
    credentials: Option<Credentials>,
    strategy: Strategy,
}

/// The cluster autoscaler.
#[derive(Debug, Deserialize, JsonSchema)]
struct ClusterAutoscaler {
    strategy: Strategy,
}

/// Node Feature Discovery.
#[derive(Debug, Deserialize, JsonSchema)]
struct Nfd {
    strategy: Strategy,
}

/// The object storage controller.
#[derive(Debug, Deserialize, JsonSchema)]
struct Cosi {
    strategy: HelmOnly,
}

/// The Pod network.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Cni {
    /// The network plugin.
    provider: CniProvider,
    strategy: Strategy,
    values: Option<HelmValues>,
    image_pull_credentials: Option<Credentials>,
}

#[derive(Debug, Deserialize, JsonSchema)]
enum CniProvider {
    Calico,
    Cilium,
    Flow,
}

/// Values for the add-on's Helm chart.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct HelmValues {
    source_ref: Option<SourceRef>,
}

/// The object that holds the values, in the Cluster's namespace.
#[derive(Debug, Deserialize, JsonSchema)]
struct SourceRef {
    /// Its kind.
    kind: SourceKind,
    /// Its name.
    #[schemars(length(min = 1, max = 253))]
    name: String,
}

#[derive(Debug, Deserialize, JsonSchema)]
enum SourceKind {
    ConfigMap,
}

/// Storage drivers and their StorageClasses.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Csi {
    default_storage: DefaultStorage,
    providers: CsiProviders,
    snapshot_controller: Option<SnapshotController>,
}

/// The cluster's default StorageClass.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct DefaultStorage {
    /// A key of `providers`.
    provider: CsiProviderName,
    /// A key of that provider's `storageClassConfigs`.
    #[schemars(length(min = 1, max = 242))]
    storage_class_config: String,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum CsiProviderName {
    Nutanix,
}

/// The storage drivers.
#[derive(Debug, Deserialize, JsonSchema)]
struct CsiProviders {
    nutanix: CsiProvider,
}

/// A storage driver.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct CsiProvider {
    /// Its StorageClasses, by name.
    storage_class_configs: BTreeMap<String, StorageClassConfig>,
    credentials: Option<Credentials>,
    strategy: Strategy,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct StorageClassConfig {
    /// Whether volumes can grow.
    allow_expansion: Option<bool>,
    /// Parameters for the driver.
    parameters: Option<BTreeMap<String, String>>,
    /// What happens to a volume when its claim is deleted.
    #[schemars(extend("default" = "Delete"))]
    reclaim_policy: ReclaimPolicy,
    /// When a volume is created.
    #[schemars(extend("default" = "WaitForFirstConsumer"))]
    volume_binding_mode: VolumeBindingMode,
}

#[derive(Debug, Deserialize, JsonSchema)]
enum ReclaimPolicy {
    Delete,
    Retain,
    Recycle,
}

#[derive(Debug, Deserialize, JsonSchema)]
enum VolumeBindingMode {
    Immediate,
    WaitForFirstConsumer,
}

/// The volume snapshot controller.
#[derive(Debug, Deserialize, JsonSchema)]
struct SnapshotController {
    strategy: Strategy,
}

/// The agent that registers the cluster with Prism Central.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct KonnectorAgent {
    credentials: Option<Credentials>,
    /// Whether the agent gives Prism Central the cluster's kubeconfig.
    #[schemars(extend("default" = true))]
    enable_kubeconfig_upload: bool,
}

/// Addresses for Services of type `LoadBalancer`.
#[derive(Debug, Deserialize, JsonSchema)]
pub(crate) struct ServiceLoadBalancer {
    /// The load balancer.
    provider: LoadBalancerProvider,
    pub(crate) configuration: Option<LoadBalancerConfiguration>,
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
    /// The addresses to hand out. Prism Central's must not be among them.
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

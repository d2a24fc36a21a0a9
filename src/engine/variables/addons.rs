//! CAREN's add-ons, which a Cluster may describe. topopatch installs only the Nutanix CCM.

#![expect(dead_code, reason = "most of these types exist only for their schemas")]

use std::collections::BTreeMap;
use std::net::Ipv4Addr;

use schemars::JsonSchema;
use serde::Deserialize;

use super::registries::REFERENCE;
use super::secret::Credentials;
use super::{Definition, Variable};

pub(crate) const SERVICE_LOAD_BALANCER: Variable<ServiceLoadBalancer> =
    Variable::cluster("addons.serviceLoadBalancer");

pub(crate) const CNI: Variable<Cni<CniProvider>> = Variable::cluster("addons.cni");

pub(crate) const NUTANIX_CCM: Variable<NutanixCcm> = Variable::cluster("addons.ccm");

const COSI: Variable<Cosi> = Variable::cluster("addons.cosi");
const INGRESS: Variable<Ingress> = Variable::cluster("addons.ingress");

/// The add-ons that a Cluster of each provider below may hold.
pub(crate) const COMMON: &[Definition] = &[
    Variable::<Ccm>::cluster("addons.ccm").definition,
    Variable::<ClusterAutoscaler>::cluster("addons.clusterAutoscaler").definition,
    Variable::<Nfd>::cluster("addons.nfd").definition,
    super::registries::REGISTRY_ADDON.definition,
    SERVICE_LOAD_BALANCER.definition,
];

/// These go before [`COMMON`], whose `ccm` they replace.
pub(crate) const NUTANIX: &[Definition] = &[
    NUTANIX_CCM.definition,
    Variable::<Cni<NutanixCniProvider>>::cluster("addons.cni").definition,
    COSI.definition,
    Variable::<Csi<NutanixName, NutanixDrivers>>::cluster("addons.csi").definition,
    Variable::<KonnectorAgent>::cluster("addons.konnectorAgent").definition,
];

pub(crate) const AWS: &[Definition] = &[
    CNI.definition,
    Variable::<Csi<EbsName, EbsDrivers>>::cluster("addons.csi").definition,
    INGRESS.definition,
];

pub(crate) const EKS: &[Definition] = &[
    CNI.definition,
    Variable::<Csi<AnyName, EbsDrivers>>::cluster("addons.csi").definition,
    INGRESS.definition,
];

pub(crate) const DOCKER: &[Definition] = &[
    CNI.definition,
    COSI.definition,
    Variable::<Csi<LocalPathName, LocalPathDrivers>>::cluster("addons.csi").definition,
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

/// The Nutanix cloud controller manager, without which nodes stay tainted. topopatch delivers it
/// through a ClusterResourceSet, whatever `strategy` says.
#[derive(Debug, Deserialize, JsonSchema)]
pub(crate) struct NutanixCcm {
    /// Its Prism Central account, which should be read-only: the Secret's key `credentials` is
    /// copied into the cluster's `kube-system`.
    pub(crate) credentials: Option<Credentials>,
    /// Its image, in place of `ghcr.io/nutanix-cloud-native/cloud-provider-nutanix/controller:v0.7.0`,
    /// or under the `-v1` handlers of `v0.6.1`.
    #[schemars(length(max = 512), pattern(REFERENCE))]
    pub(crate) image: Option<String>,
    /// With `false`, topopatch leaves it to you. One that it has delivered stays in the cluster.
    install: Option<bool>,
    strategy: Strategy,
}

impl NutanixCcm {
    pub(crate) fn is_installed(&self) -> bool {
        self.install != Some(false)
    }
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
pub(crate) struct Cni<Provider> {
    /// The network plugin.
    pub(crate) provider: Provider,
    strategy: Strategy,
    values: Option<HelmValues>,
    image_pull_credentials: Option<Credentials>,
}

#[derive(Debug, PartialEq, Deserialize, JsonSchema)]
pub(crate) enum CniProvider {
    Calico,
    Cilium,
}

#[derive(Debug, Deserialize, JsonSchema)]
enum NutanixCniProvider {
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
struct Csi<Name, Drivers> {
    default_storage: DefaultStorage<Name>,
    /// The storage drivers.
    providers: Drivers,
    snapshot_controller: Option<SnapshotController>,
}

/// The cluster's default StorageClass.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct DefaultStorage<Name> {
    /// A key of `providers`.
    provider: Name,
    /// A key of that provider's `storageClassConfigs`.
    #[schemars(length(min = 1, max = 242))]
    storage_class_config: String,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum NutanixName {
    Nutanix,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
enum EbsName {
    AwsEbs,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
enum LocalPathName {
    LocalPath,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
enum AnyName {
    AwsEbs,
    Nutanix,
    LocalPath,
}

#[derive(Debug, Deserialize, JsonSchema)]
struct NutanixDrivers {
    nutanix: CsiProvider,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
struct EbsDrivers {
    aws_ebs: CsiProvider,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
struct LocalPathDrivers {
    local_path: CsiProvider,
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

/// The ingress controller.
#[derive(Debug, Deserialize, JsonSchema)]
struct Ingress {
    /// The controller program.
    provider: IngressProvider,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
enum IngressProvider {
    AwsLbController,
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

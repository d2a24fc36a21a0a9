//! Storage drivers and their StorageClasses.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{ChartSettings, Strategy};
use crate::base::json;
use crate::engine::variables::Variable;
use crate::engine::variables::secret::Credentials;

pub(crate) const CSI: Variable<Csi> = Variable::cluster("addons.csi");

pub(super) const ON_NUTANIX: Variable<Csi> = CSI.revised(&[(1, |csi| only(csi, "nutanix"))]);
pub(super) const ON_AWS: Variable<Csi> = CSI.revised(&[(1, |csi| only(csi, "aws-ebs"))]);
pub(super) const ON_DOCKER: Variable<Csi> = CSI.revised(&[(1, |csi| only(csi, "local-path"))]);
/// CAREN lets the default name a driver that EKS does not have.
pub(super) const ON_EKS: Variable<Csi> = CSI.revised(&[(1, |csi| only_driver(csi, "aws-ebs"))]);

fn only(schema: &mut Value, driver: &str) {
    only_driver(schema, driver);
    let names = "properties.defaultStorage.properties.provider.enum";
    json::set(schema, names, json!([driver]));
}

fn only_driver(schema: &mut Value, driver: &str) {
    let drivers = "properties.providers.properties";
    json::retain(schema, drivers, |name, _| name == driver);
    json::set(schema, "properties.providers.required", json!([driver]));
}

/// Storage drivers and their StorageClasses.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Csi {
    pub(crate) default_storage: DefaultStorage,
    /// The storage drivers.
    providers: Drivers,
    pub(crate) snapshot_controller: Option<SnapshotController>,
}

impl Csi {
    /// Returns the driver and its key in `providers`. Each provider's schema has exactly one
    /// driver.
    pub(crate) fn driver(&self) -> Option<(&'static str, &CsiProvider)> {
        let drivers = [
            ("nutanix", &self.providers.nutanix),
            ("aws-ebs", &self.providers.aws_ebs),
            ("local-path", &self.providers.local_path),
        ];
        (drivers.into_iter()).find_map(|(name, driver)| Some((name, driver.as_ref()?)))
    }
}

/// The cluster's default StorageClass.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct DefaultStorage {
    /// A key of `providers`.
    #[schemars(extend("enum" = ["aws-ebs", "nutanix", "local-path"]))]
    pub(crate) provider: String,
    /// A key of that provider's `storageClassConfigs`.
    #[schemars(length(min = 1, max = 242))]
    pub(crate) storage_class_config: String,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
struct Drivers {
    nutanix: Option<CsiProvider>,
    aws_ebs: Option<CsiProvider>,
    local_path: Option<CsiProvider>,
}

/// A storage driver.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct CsiProvider {
    /// The driver's StorageClasses. Each is named `<provider>-<key>`.
    pub(crate) storage_class_configs: BTreeMap<String, StorageClassConfig>,
    /// For Nutanix: a Secret whose key `key` holds `host:port:user:password` for Prism Central. It
    /// is copied into the workload cluster, so give it an account that cannot manage machines.
    pub(crate) credentials: Option<Credentials>,
    pub(crate) strategy: Strategy,
    #[serde(flatten)]
    pub(crate) chart: ChartSettings,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct StorageClassConfig {
    /// Whether volumes can grow.
    pub(crate) allow_expansion: Option<bool>,
    /// Parameters for the driver, which are merged into its defaults. They cannot change.
    pub(crate) parameters: Option<BTreeMap<String, String>>,
    /// What happens to a volume when its claim is deleted. It cannot change.
    #[schemars(extend("default" = "Delete"))]
    pub(crate) reclaim_policy: ReclaimPolicy,
    /// When a volume is created. It cannot change.
    #[schemars(extend("default" = "WaitForFirstConsumer"))]
    pub(crate) volume_binding_mode: VolumeBindingMode,
}

#[derive(Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub(crate) enum ReclaimPolicy {
    Delete,
    Retain,
    Recycle,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub(crate) enum VolumeBindingMode {
    Immediate,
    WaitForFirstConsumer,
}

/// The volume snapshot controller.
#[derive(Debug, Deserialize, JsonSchema)]
pub(crate) struct SnapshotController {
    pub(crate) strategy: Strategy,
    #[serde(flatten)]
    pub(crate) chart: ChartSettings,
}

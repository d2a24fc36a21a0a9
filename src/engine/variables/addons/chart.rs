//! The settings that a Cluster can give for any Helm chart.

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::Deserialize;
use serde_json::Value;

use crate::engine::variables::Variable;
use crate::engine::variables::secret::Credentials;

pub(crate) const CHART_REPOSITORY: Variable<ChartRepository> =
    Variable::cluster("addons.chartRepository").since(2);
pub(crate) const CUSTOM: Variable<CustomCharts> = Variable::cluster("addons.custom").since(2);

/// A range would let the repository decide when a cluster is upgraded.
const EXACT_VERSION: &str = r"^v?[0-9]+\.[0-9]+\.[0-9]+(-[0-9A-Za-z.-]+)?(\+[0-9A-Za-z.-]+)?$";
const DNS_LABEL: &str = "^[a-z0-9]([-a-z0-9]*[a-z0-9])?$";

// The settings that every add-on has. They are flattened into the add-on's own fields.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct ChartSettings {
    /// Set to `false` to manage the add-on yourself. If topopatch has already installed it, it
    /// stays installed.
    #[schemars(extend("x-since" = 2))]
    install: Option<bool>,
    /// The exact version of the chart. By default, the version of the handlers decides it.
    #[schemars(length(max = 128), pattern(EXACT_VERSION))]
    #[schemars(extend("x-since" = 2))]
    pub(crate) version: Option<String>,
    #[schemars(extend("x-since" = 2))]
    pub(crate) extra_values: Option<ExtraValues>,
}

impl ChartSettings {
    pub(crate) const NONE: Self = Self {
        install: None,
        version: None,
        extra_values: None,
    };

    pub(crate) fn is_installed(&self) -> bool {
        self.install != Some(false)
    }
}

/// Values for the chart, which are merged last. Maps are merged, lists are replaced, and `null`
/// removes a default of the chart. Anyone who can read the Cluster can read them, so do not put a
/// password here.
#[derive(Debug, Deserialize, JsonSchema)]
pub(crate) struct ExtraValues(#[schemars(schema_with = "any_object")] pub(crate) Value);

fn any_object(_: &mut SchemaGenerator) -> Schema {
    json_schema!({"type": "object", "x-kubernetes-preserve-unknown-fields": true})
}

/// How the add-on is delivered. With either value, topopatch installs a Helm release.
#[derive(Debug, PartialEq, Deserialize, JsonSchema)]
#[schemars(extend("default" = "HelmAddon"))]
pub(crate) enum Strategy {
    ClusterResourceSet,
    HelmAddon,
}

/// A Helm repository. In `addons`, it replaces the repository of every built-in chart.
#[derive(Debug, Deserialize, JsonSchema)]
pub(crate) struct ChartRepository {
    /// The `https://` or `oci://` URL of the repository, without a login.
    #[schemars(length(max = 2048), pattern(r"^(https|oci)://[A-Za-z0-9\[][^@?#\s]*$"))]
    pub(crate) url: String,
    /// For `oci://` only: a Secret with a Docker configuration in the key `config.json`.
    pub(crate) credentials: Option<Credentials>,
    /// For `oci://` only: a Secret with the registry's CA in the key `ca.crt`.
    pub(crate) ca: Option<Credentials>,
}

/// Additional Helm charts. They are installed after the network add-on.
#[derive(Debug, Deserialize, JsonSchema)]
pub(crate) struct CustomCharts(#[schemars(length(max = 32))] pub(crate) Vec<CustomChart>);

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct CustomChart {
    /// The name of the Helm release.
    #[schemars(length(max = 52), pattern(DNS_LABEL))]
    pub(crate) name: String,
    /// The repository of the chart. The default is `addons.chartRepository`.
    pub(crate) chart_repository: Option<ChartRepository>,
    /// The name of the chart. It cannot change.
    #[schemars(length(max = 128), pattern("^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$"))]
    pub(crate) chart: String,
    /// The exact version of the chart.
    #[schemars(length(max = 128), pattern(EXACT_VERSION))]
    pub(crate) version: String,
    /// The namespace of the release, which is created if it does not exist. It cannot change.
    #[schemars(length(max = 63), pattern(DNS_LABEL))]
    pub(crate) namespace: String,
    pub(crate) extra_values: Option<ExtraValues>,
}

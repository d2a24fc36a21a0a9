//! The Pod network.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{ChartSettings, Strategy};
use crate::engine::variables::Variable;
use crate::engine::variables::secret::Credentials;

pub(super) const WITH_FLOW: Variable<Cni> = Variable::cluster("addons.cni");
pub(crate) const CNI: Variable<Cni> = WITH_FLOW.revised(&[(1, without_flow)]);

fn without_flow(schema: &mut Value) {
    schema["properties"]["provider"]["enum"] = json!(["Calico", "Cilium"]);
}

/// The Pod network.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Cni {
    /// The network plugin. It cannot change.
    pub(crate) provider: CniProvider,
    pub(crate) strategy: Strategy,
    pub(crate) values: Option<HelmValues>,
    /// For Flow only: a Secret of the type `kubernetes.io/dockerconfigjson` with which to pull its
    /// images.
    pub(crate) image_pull_credentials: Option<Credentials>,
    /// Whether to install Multus, which attaches Pods to additional networks. By default it is
    /// installed on Nutanix and EKS if the plugin is Cilium or Flow.
    #[schemars(extend("x-since" = 2))]
    pub(crate) multus: Option<bool>,
    #[serde(flatten)]
    pub(crate) chart: ChartSettings,
}

impl Cni {
    /// Whether topopatch installs this plugin.
    pub(crate) fn installs(&self, provider: CniProvider) -> bool {
        self.provider == provider && self.chart.is_installed()
    }

    /// The name of the ConfigMap whose values replace ours.
    pub(crate) fn values_source(&self) -> Option<&str> {
        Some(&self.values.as_ref()?.source_ref.as_ref()?.name)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize, JsonSchema)]
pub(crate) enum CniProvider {
    Calico,
    Cilium,
    Flow,
}

/// For Cilium and Flow only: Helm values that replace topopatch's own values.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct HelmValues {
    source_ref: Option<SourceRef>,
}

/// The object in the Cluster's namespace that holds the values, as a Go template in the key
/// `values.yaml`.
#[derive(Debug, Deserialize, JsonSchema)]
struct SourceRef {
    /// The kind of the object.
    #[expect(dead_code, reason = "there is only one")]
    kind: SourceKind,
    /// The name of the object.
    #[schemars(length(min = 1, max = 253))]
    name: String,
}

#[derive(Debug, Deserialize, JsonSchema)]
enum SourceKind {
    ConfigMap,
}

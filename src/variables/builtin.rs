//! The variable `builtin`, in which Cluster API describes the Cluster and each template's holder.

use serde::Deserialize;

/// `builtin.cluster`.
#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub(crate) struct ClusterBuiltin {
    pub(crate) namespace: String,
    pub(crate) network: NetworkBuiltin,
    pub(crate) topology: HolderBuiltin,
}

/// The Cluster's `spec.clusterNetwork`.
#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct NetworkBuiltin {
    pub(crate) pods: Vec<String>,
    pub(crate) services: Vec<String>,
    pub(crate) service_domain: Option<String>,
}

/// `builtin.controlPlane`, `builtin.machineDeployment` or `builtin.machinePool`.
#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct HolderBuiltin {
    pub(crate) version: Option<String>,
    pub(crate) topology_name: Option<String>,
}

//! The variable `builtin`, in which Cluster API describes the Cluster and each template's holder.

use serde::Deserialize;

/// `builtin.cluster`.
#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub(crate) struct ClusterBuiltin {
    pub(crate) namespace: String,
    pub(crate) topology: HolderBuiltin,
}

/// `builtin.controlPlane`, `builtin.machineDeployment` or `builtin.machinePool`.
#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct HolderBuiltin {
    pub(crate) version: Option<String>,
    pub(crate) topology_name: Option<String>,
}

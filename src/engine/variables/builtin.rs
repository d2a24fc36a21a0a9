//! The variable `builtin`, in which Cluster API describes the Cluster and the object that
//! references each template.

use std::collections::BTreeMap;

use serde::Deserialize;

use crate::base::finding::{FieldPath, ObjectId, Place};

/// The variable's name.
pub(crate) const BUILTIN: &str = "builtin";

/// `builtin.cluster`.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub(crate) struct ClusterBuiltin {
    pub(crate) name: String,
    pub(crate) namespace: String,
    pub(crate) metadata: Metadata,
    pub(crate) network: NetworkBuiltin,
    pub(crate) topology: HolderBuiltin,
}

impl ClusterBuiltin {
    /// The place of a field of the Cluster object itself.
    pub(crate) fn place(&self, field: impl Into<FieldPath>) -> Place {
        Place::Object {
            id: self.object("Cluster", &self.name),
            field: field.into(),
        }
    }

    /// An object in the Cluster's namespace.
    pub(crate) fn object(&self, kind: &str, name: &str) -> ObjectId {
        ObjectId {
            kind: kind.to_owned(),
            namespace: self.namespace.clone(),
            name: name.to_owned(),
        }
    }
}

/// The Cluster's `spec.clusterNetwork`.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct NetworkBuiltin {
    pub(crate) pods: Vec<String>,
    pub(crate) services: Vec<String>,
    pub(crate) service_domain: Option<String>,
}

/// The `metadata` of the Cluster, or the desired `metadata` of a control plane or a pool.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub(crate) struct Metadata {
    pub(crate) annotations: BTreeMap<String, String>,
}

/// `builtin.controlPlane`, `builtin.machineDeployment` or `builtin.machinePool`.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct HolderBuiltin {
    pub(crate) version: Option<String>,
    pub(crate) topology_name: Option<String>,
    pub(crate) metadata: Metadata,
}

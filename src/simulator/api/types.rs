//! The fields of a v1beta2 Cluster and ClusterClass on which the topology controller decides.
//!
//! What it only copies stays JSON. As in Go, a string that is not set is empty.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::base::finding::FieldPath;

/// The part of a cluster that an entry of a class or of a topology describes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Infrastructure,
    ControlPlane,
    MachineDeployment,
    MachinePool,
}

impl Role {
    /// The name in messages, which for a pool is its kind.
    pub fn name(self) -> &'static str {
        match self {
            Self::Infrastructure => "infrastructure cluster",
            Self::ControlPlane => "control plane",
            Self::MachineDeployment => "MachineDeployment",
            Self::MachinePool => "MachinePool",
        }
    }

    /// The name under `builtin`, in naming templates and in selectors.
    pub fn key(self) -> &'static str {
        match self {
            Self::Infrastructure => "infrastructure",
            Self::ControlPlane => "controlPlane",
            Self::MachineDeployment => "machineDeployment",
            Self::MachinePool => "machinePool",
        }
    }

    /// The path of a group's entry below `parent`, which is a class's spec or a topology.
    pub fn entry(self, parent: &str, index: usize) -> FieldPath {
        let parent = FieldPath::from(parent);
        match self {
            Self::Infrastructure | Self::ControlPlane => parent.key(self.key()),
            _ => parent
                .key("workers")
                .key(format!("{}s", self.key()))
                .index(index),
        }
    }
}

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(default)]
pub struct Metadata {
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub labels: BTreeMap<String, String>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub annotations: BTreeMap<String, String>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Reference {
    pub api_version: String,
    pub kind: String,
    pub name: String,
}

/// The settings of a group of machines, which a class and a topology both hold.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Machines {
    pub metadata: Metadata,
    pub replicas: Option<i64>,
    pub failure_domain: Option<String>,
    pub failure_domains: Option<Vec<String>>,
    pub min_ready_seconds: Option<i64>,
    pub deletion: Map<String, Value>,
    pub readiness_gates: Option<Value>,
    pub taints: Option<Vec<Value>>,
    pub rollout: Option<Value>,
    pub health_check: HealthCheck,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct HealthCheck {
    pub enabled: Option<bool>,
    pub checks: Option<Value>,
    pub remediation: Option<Value>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Workers<T> {
    pub machine_deployments: Vec<T>,
    pub machine_pools: Vec<T>,
}

impl<T> Workers<T> {
    /// The control plane and then the workers, each with its index in its own list.
    pub fn after(self, control_plane: T) -> impl Iterator<Item = (Role, usize, T)> {
        let lists = [
            (Role::ControlPlane, vec![control_plane]),
            (Role::MachineDeployment, self.machine_deployments),
            (Role::MachinePool, self.machine_pools),
        ];
        lists.into_iter().flat_map(|(role, list)| {
            let entries = list.into_iter().enumerate();
            entries.map(move |(index, entry)| (role, index, entry))
        })
    }
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Topology {
    pub control_plane: GroupTopology,
    pub workers: Workers<GroupTopology>,
}

/// The control plane or a pool in a Cluster.
#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct GroupTopology {
    pub name: String,
    pub class: String,
    #[serde(flatten)]
    pub machines: Machines,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ClassSpec {
    pub infrastructure: GroupClass,
    pub control_plane: GroupClass,
    pub workers: Workers<GroupClass>,
    pub kubernetes_versions: Vec<String>,
}

/// The infrastructure cluster, the control plane or a worker class in a ClusterClass.
#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct GroupClass {
    pub class: String,
    pub naming: Naming,
    pub template_ref: Reference,
    pub machine_infrastructure: Option<Referrer>,
    pub bootstrap: Referrer,
    pub infrastructure: Referrer,
    #[serde(flatten)]
    pub machines: Machines,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct Naming {
    pub template: String,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Referrer {
    pub template_ref: Reference,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ClassPatch {
    pub name: String,
    pub enabled_if: String,
    pub definitions: Option<Vec<PatchDefinition>>,
    pub external: Option<ExternalPatch>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ExternalPatch {
    pub discover_variables_extension: String,
    pub generate_patches_extension: String,
    pub validate_topology_extension: String,
    pub settings: BTreeMap<String, String>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct PatchDefinition {
    pub selector: Selector,
    pub json_patches: Vec<JsonPatch>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Selector {
    pub api_version: String,
    pub kind: String,
    pub match_resources: MatchResources,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct MatchResources {
    pub infrastructure_cluster: bool,
    pub control_plane: bool,
    pub machine_deployment_class: ClassNames,
    pub machine_pool_class: ClassNames,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct ClassNames {
    pub names: Vec<String>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct JsonPatch {
    pub op: String,
    pub path: String,
    pub value: Option<Value>,
    pub value_from: Option<ValueFrom>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct ValueFrom {
    pub variable: String,
    pub template: String,
}

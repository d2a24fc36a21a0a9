//! Variables of the kubelet.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::Variable;
use crate::base::scalars::{Duration, PastedText, Quantity};

pub(crate) const KUBELET: Variable<Kubelet> = Variable::node("kubeletConfiguration");
pub(crate) const MAX_PARALLEL_IMAGE_PULLS: Variable<MaxParallelImagePulls> =
    Variable::cluster("maxParallelImagePullsPerNode");

const RESOURCES: [&str; 4] = ["cpu", "memory", "ephemeral-storage", "pid"];
const SIGNALS: [&str; 6] = [
    "memory.available",
    "nodefs.available",
    "nodefs.inodesFree",
    "imagefs.available",
    "imagefs.inodesFree",
    "pid.available",
];

/// Deprecated: the default of `kubeletConfiguration.maxParallelImagePulls` on every node.
#[derive(Debug, Deserialize, JsonSchema)]
pub(crate) struct MaxParallelImagePulls(#[schemars(range(min = 0))] pub(crate) i32);

/// Kubelet settings, which are merged into those of the class and of kubeadm.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(extend("x-kubernetes-validations" = [
    {
        "rule": "has(self.imageGCHighThresholdPercent) && has(self.imageGCLowThresholdPercent) ? self.imageGCLowThresholdPercent < self.imageGCHighThresholdPercent : true",
        "message": "imageGCHighThresholdPercent must be above imageGCLowThresholdPercent",
    },
    {
        "rule": "!has(self.evictionSoftGracePeriod) || (has(self.evictionSoft) && self.evictionSoftGracePeriod.all(signal, signal in self.evictionSoft))",
        "message": "each signal in evictionSoftGracePeriod must also be in evictionSoft",
    },
    {
        "rule": "!(has(self.automaticReservations) && (has(self.systemReserved) || has(self.kubeReserved) || has(self.evictionHard)))",
        "message": "automaticReservations excludes systemReserved, kubeReserved and evictionHard",
    },
]))]
pub(crate) struct Kubelet {
    #[serde(skip_serializing)]
    #[schemars(!skip_serializing)]
    pub(crate) automatic_reservations: Option<AutomaticReservations>,
    /// How many log files to keep for each container.
    #[schemars(range(min = 2))]
    pub(crate) container_log_max_files: Option<i32>,
    /// The size at which a container's log is rotated.
    pub(crate) container_log_max_size: Option<Quantity>,
    /// `static` gives Guaranteed Pods CPUs of their own, and needs reserved `cpu`.
    pub(crate) cpu_manager_policy: Option<CpuManagerPolicy>,
    /// The reservations that cgroups enforce.
    #[serde(default)]
    #[schemars(length(max = 3), extend("uniqueItems" = true, "x-kubernetes-validations" = [
        either_form("system-reserved"),
        either_form("kube-reserved"),
    ]))]
    pub(crate) enforce_node_allocatable: Vec<Enforcement>,
    /// The thresholds at which Pods are evicted at once, such as `memory.available: 200Mi`.
    pub(crate) eviction_hard: Option<Signals<PastedText>>,
    /// The thresholds at which Pods are evicted after a grace period.
    pub(crate) eviction_soft: Option<Signals<PastedText>>,
    /// The grace period of each soft threshold, such as `memory.available: 90s`.
    pub(crate) eviction_soft_grace_period: Option<Signals<Duration>>,
    /// The disk usage at which unused images are deleted.
    #[serde(rename = "imageGCHighThresholdPercent")]
    #[schemars(range(max = 100))]
    pub(crate) image_gc_high_threshold_percent: Option<u8>,
    /// The disk usage that deleting images aims for.
    #[serde(rename = "imageGCLowThresholdPercent")]
    #[schemars(range(max = 100))]
    pub(crate) image_gc_low_threshold_percent: Option<u8>,
    /// Resources reserved for the kubelet and the container runtime.
    pub(crate) kube_reserved: Option<Reserved>,
    /// How many images are pulled at once. 0 sets no limit.
    #[schemars(range(min = 0))]
    pub(crate) max_parallel_image_pulls: Option<i32>,
    /// How many Pods a node runs at most.
    #[schemars(range(min = 50, max = 256))]
    pub(crate) max_pods: Option<u16>,
    /// `Static` gives Guaranteed Pods memory from one NUMA node.
    pub(crate) memory_manager_policy: Option<MemoryManagerPolicy>,
    /// How many processes a Pod may have.
    #[schemars(range(min = 1024, max = 16384))]
    pub(crate) pod_pids_limit: Option<i64>,
    /// Makes the kubelet fail on unexpected kernel settings instead of changing them.
    pub(crate) protect_kernel_defaults: Option<bool>,
    /// Gives the runtime's default seccomp profile to Pods that name none.
    pub(crate) seccomp_default: Option<bool>,
    /// Makes the kubelet request its serving certificate from the cluster. Something in the cluster
    /// must then approve the request.
    #[serde(rename = "serverTLSBootstrap")]
    pub(crate) server_tls_bootstrap: Option<bool>,
    /// How long a shutdown waits for Pods, such as `60s`.
    pub(crate) shutdown_grace_period: Option<Duration>,
    /// The part of `shutdownGracePeriod` that is reserved for critical Pods.
    pub(crate) shutdown_grace_period_critical_pods: Option<Duration>,
    /// Resources reserved for the operating system.
    pub(crate) system_reserved: Option<Reserved>,
    /// How strictly a Pod's CPUs, memory and devices are kept on one NUMA node.
    pub(crate) topology_manager_policy: Option<TopologyManagerPolicy>,
}

/// Calculates `kubeReserved` at boot from the machine's size.
#[derive(Debug, Deserialize, JsonSchema)]
pub(crate) struct AutomaticReservations {
    /// The formula that calculates the reservations.
    pub(crate) profile: ReservationProfile,
}

#[derive(Debug, Deserialize, JsonSchema)]
pub(crate) enum ReservationProfile {
    CapacityTiered,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "BTreeMap<String, T>")]
#[schemars(!try_from)]
#[schemars(extend("maxProperties" = SIGNALS.len(), "x-kubernetes-validations" = [keys_in(&SIGNALS)]))]
pub(crate) struct Signals<T>(pub(crate) BTreeMap<String, T>);

impl<T> TryFrom<BTreeMap<String, T>> for Signals<T> {
    type Error = String;

    fn try_from(map: BTreeMap<String, T>) -> Result<Self, String> {
        check_keys(map, &SIGNALS).map(Self)
    }
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "BTreeMap<String, Quantity>")]
#[schemars(extend("maxProperties" = RESOURCES.len(), "x-kubernetes-validations" = [keys_in(&RESOURCES)]))]
pub(crate) struct Reserved(pub(crate) BTreeMap<String, Quantity>);

impl TryFrom<BTreeMap<String, Quantity>> for Reserved {
    type Error = String;

    fn try_from(map: BTreeMap<String, Quantity>) -> Result<Self, String> {
        check_keys(map, &RESOURCES).map(Self)
    }
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(crate) enum CpuManagerPolicy {
    None,
    Static,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub(crate) enum MemoryManagerPolicy {
    None,
    Static,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum TopologyManagerPolicy {
    None,
    BestEffort,
    Restricted,
    SingleNumaNode,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Enforcement {
    Pods,
    SystemReserved,
    KubeReserved,
    SystemReservedCompressible,
    KubeReservedCompressible,
}

impl Enforcement {
    pub(crate) fn is_of_kube(&self) -> bool {
        matches!(self, Self::KubeReserved | Self::KubeReservedCompressible)
    }

    pub(crate) fn is_of_system(&self) -> bool {
        matches!(
            self,
            Self::SystemReserved | Self::SystemReservedCompressible
        )
    }
}

/// Keys end up in files and flags, and the hooks do not evaluate [`keys_in`].
fn check_keys<T>(map: BTreeMap<String, T>, keys: &[&str]) -> Result<BTreeMap<String, T>, String> {
    if map.keys().all(|key| keys.contains(&key.as_str())) {
        Ok(map)
    } else {
        Err(other_key(keys))
    }
}

fn other_key(keys: &[&str]) -> String {
    format!("keys must be among {}", keys.join(", "))
}

/// A CEL rule that allows only these keys in a map.
fn keys_in(keys: &[&str]) -> Value {
    json!({
        "rule": format!("self.all(key, key in ['{}'])", keys.join("', '")),
        "message": other_key(keys),
    })
}

/// A CEL rule that allows a reservation or its compressible form in a list, but not both.
fn either_form(name: &str) -> Value {
    json!({
        "rule": format!("!('{name}' in self) || !('{name}-compressible' in self)"),
        "message": format!("{name} and {name}-compressible exclude each other"),
    })
}

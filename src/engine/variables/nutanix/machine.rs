//! The size, image and placement of Nutanix machines.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::data_disk::DataDisk;
use super::identifier::Identifier;
use crate::base::scalars::Quantity;
use crate::engine::variables::Variable;

pub(crate) const MACHINE_DETAILS: Variable<MachineDetails> =
    Variable::node("nutanix.machineDetails").required();

pub(crate) const FAILURE_DOMAINS: Variable<FailureDomains> =
    Variable::control_plane("nutanix.failureDomains");

/// The failure domains to spread control plane machines over, in the Cluster's namespace: names
/// of NutanixFailureDomain objects, `NutanixMetro/<name>` or `NutanixMetroSite/<name>`.
#[derive(Debug, Deserialize, JsonSchema)]
pub(crate) struct FailureDomains(
    #[schemars(length(max = 5), inner(length(min = 1, max = 253)))] pub(crate) Vec<String>,
);

pub(crate) const ONE_IMAGE: &str = "exactly one of image and imageLookup must be set";
/// The Nutanix provider's own default.
pub(crate) const DEFAULT_LOOKUP: &str = "capx-{{.BaseOS}}-{{.K8sVersion}}-*";

/// The virtual machines. Set `cluster` and `subnets`, unless a failure domain places the machines.
/// Any other optional field keeps the class's value if it is left out. An empty list removes the
/// class's value.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(extend("x-kubernetes-validations" = [{
    "rule": "has(self.image) != has(self.imageLookup)",
    "message": ONE_IMAGE,
}]))]
pub(crate) struct MachineDetails {
    /// The number of CPU sockets.
    #[schemars(range(min = 1))]
    pub(crate) vcpu_sockets: i32,
    /// The number of CPUs in each socket.
    #[schemars(range(min = 1))]
    pub(crate) vcpus_per_socket: i32,
    /// The memory, at least `2Gi`.
    pub(crate) memory_size: Quantity,
    /// The size of the boot disk, at least `20Gi`.
    pub(crate) system_disk_size: Quantity,
    /// The image to boot. Set this or `imageLookup`.
    pub(crate) image: Option<Identifier>,
    pub(crate) image_lookup: Option<ImageLookup>,
    /// The Prism Element cluster to run on.
    pub(crate) cluster: Option<Identifier>,
    /// The subnets to connect to, one network interface each.
    #[serde(default)]
    #[schemars(length(max = 16))]
    pub(crate) subnets: Vec<Identifier>,
    /// The firmware, which must suit the image.
    pub(crate) boot_type: Option<BootType>,
    /// The Prism Central project that owns the machines.
    pub(crate) project: Option<Identifier>,
    /// Existing Prism Central categories to put the machines in.
    #[schemars(length(max = 32))]
    pub(crate) additional_categories: Option<Vec<Category>>,
    /// The GPUs to attach to each machine.
    #[schemars(length(max = 32))]
    pub(crate) gpus: Option<Vec<Gpu>>,
    /// Additional disks to attach to each machine. They are deleted with the machine.
    #[schemars(length(max = 256))]
    pub(crate) data_disks: Option<Vec<DataDisk>>,
}

/// Finds the image by name, so that it follows the Kubernetes version. The newest match wins.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub(crate) struct ImageLookup {
    /// The operating system, such as `ubuntu-24.04`.
    #[serde(rename = "baseOS")]
    #[schemars(length(min = 1))]
    base_os: String,
    /// The image's name, as a Go template that can use `.BaseOS` and `.K8sVersion` (without its
    /// `v`). The result is a regular expression, not a glob, and may match anywhere in the name.
    #[serde(skip_serializing_if = "String::is_empty")]
    #[schemars(extend("default" = DEFAULT_LOOKUP))]
    format: String,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(crate) enum BootType {
    Legacy,
    Uefi,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub(crate) struct Category {
    /// The name of the category.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub(crate) key: String,
    /// A value of that category.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub(crate) value: String,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub(crate) struct Gpu {
    /// Which of `deviceID` and `name` picks the GPU.
    r#type: GpuKind,
    /// The PCI device ID, as a decimal number.
    #[serde(rename = "deviceID", skip_serializing_if = "Option::is_none")]
    device_id: Option<i64>,
    /// The name in Prism Central, such as `Ampere 40`.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    name: String,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
enum GpuKind {
    #[serde(rename = "deviceID")]
    DeviceId,
    #[serde(rename = "name")]
    Name,
}

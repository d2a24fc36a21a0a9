//! Disks in addition to the boot disk, in the shape and with the defaults of the Nutanix provider.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::identifier::Identifier;
use crate::base::scalars::Quantity;

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct DataDisk {
    /// The size, at least `1Gi`.
    disk_size: Quantity,
    /// An image to fill the disk from.
    #[serde(skip_serializing_if = "Option::is_none")]
    data_source: Option<Identifier>,
    #[serde(skip_serializing_if = "Option::is_none")]
    device_properties: Option<DeviceProperties>,
    #[serde(skip_serializing_if = "Option::is_none")]
    storage_config: Option<StorageConfig>,
}

/// How the disk is attached.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct DeviceProperties {
    /// A disk or a CD-ROM drive.
    #[schemars(extend("default" = "Disk"))]
    device_type: DeviceType,
    /// The bus. A CD-ROM takes only `IDE` or `PCI`.
    adapter_type: AdapterType,
    /// The position on that bus. If it is 0 or unset, the lowest free one is taken.
    #[serde(skip_serializing_if = "is_unassigned")]
    #[schemars(range(min = 0))]
    device_index: Option<i32>,
}

#[expect(
    clippy::ref_option,
    clippy::trivially_copy_pass_by_ref,
    reason = "serde sets the type"
)]
fn is_unassigned(index: &Option<i32>) -> bool {
    matches!(index, None | Some(0))
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
enum DeviceType {
    Disk,
    #[serde(rename = "CDRom")]
    CdRom,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "UPPERCASE")]
enum AdapterType {
    Scsi,
    Ide,
    Pci,
    Sata,
    Spapr,
}

/// Where the disk's data is kept.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct StorageConfig {
    /// `Flash` pins the data to the fastest tier.
    #[schemars(extend("default" = "Standard"))]
    disk_mode: DiskMode,
    /// The storage container.
    #[serde(skip_serializing_if = "Option::is_none")]
    storage_container: Option<Identifier>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
enum DiskMode {
    Standard,
    Flash,
}

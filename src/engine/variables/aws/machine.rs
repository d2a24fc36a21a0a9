//! The size, image, disks and placement of EC2 instances.

use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::id::{AmiId, SecurityGroupId};
use super::{AwsVariable, Tags};
use crate::engine::variables::{Section, Variable};

pub(crate) const AMI: AwsVariable<Ami> = AwsVariable::machine("aws.ami", "eks.ami");
pub(crate) const MACHINE_TAGS: AwsVariable<Tags> =
    AwsVariable::machine("aws.additionalTags", "eks.additionalTags");
pub(crate) const PLACEMENT_GROUP: AwsVariable<PlacementGroup> =
    AwsVariable::machine("aws.placementGroup", "eks.placementGroup");
pub(crate) const SECURITY_GROUPS: AwsVariable<SecurityGroups> = AwsVariable::machine(
    "aws.additionalSecurityGroups",
    "eks.additionalSecurityGroups",
);
pub(crate) const SPOT: AwsVariable<Spot> = AwsVariable {
    aws: Variable::worker("aws.spotMarketOptions"),
    eks: Variable::worker("eks.spotMarketOptions"),
};
pub(crate) const VOLUMES: AwsVariable<Volumes> = AwsVariable::machine("aws.volumes", "eks.volumes");

pub(crate) const INSTANCE_PROFILE: AwsVariable<InstanceProfile> =
    AwsVariable::machine("aws.iamInstanceProfile", "eks.iamInstanceProfile").defaults(&[
        (
            Section::ControlPlane,
            "control-plane.cluster-api-provider-aws.sigs.k8s.io",
        ),
        (
            Section::Worker,
            "nodes.cluster-api-provider-aws.sigs.k8s.io",
        ),
    ]);
pub(crate) const INSTANCE_TYPE: AwsVariable<InstanceType> =
    AwsVariable::machine("aws.instanceType", "eks.instanceType").defaults(&[
        (Section::ControlPlane, "m5.xlarge"),
        (Section::Worker, "m5.2xlarge"),
    ]);

impl<T: DeserializeOwned + JsonSchema + 'static> AwsVariable<T> {
    const fn defaults(self, defaults: &'static [(Section, &'static str)]) -> Self {
        Self {
            aws: self.aws.defaults(defaults),
            eks: self.eks.defaults(defaults),
        }
    }
}

/// The IAM instance profile of the machines.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub(crate) struct InstanceProfile(#[schemars(length(min = 1, max = 128))] String);

/// The EC2 instance type.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub(crate) struct InstanceType(#[schemars(length(min = 1, max = 32))] String);

/// The image to boot, which replaces the class's image.
#[derive(Debug, Deserialize, JsonSchema)]
pub(crate) struct Ami {
    /// The ID of an image, such as `ami-0123456789abcdef0`. It takes precedence over `lookup`.
    #[schemars(length(min = 1))]
    pub(crate) id: Option<AmiId>,
    pub(crate) lookup: Option<Lookup>,
}

/// Finds the image by name, so that it follows the Kubernetes version. A field that is left out
/// keeps the class's value. EKS needs `format` and `org`.
#[derive(Debug, Deserialize, JsonSchema)]
pub(crate) struct Lookup {
    /// The image's name, as a Go template that can use `.BaseOS` and `.K8sVersion` (without its
    /// `v`). The result may contain the wildcards `*` and `?`.
    #[schemars(length(min = 1, max = 128))]
    pub(crate) format: Option<String>,
    /// The 12-digit ID of the account that owns the image.
    #[schemars(length(min = 12, max = 34))]
    pub(crate) org: Option<String>,
    /// The operating system, such as `ubuntu-24.04`.
    #[serde(rename = "baseOS")]
    #[schemars(length(min = 1, max = 32))]
    pub(crate) base_os: Option<String>,
}

/// Existing security groups to add the machines to. They replace the class's additional security
/// groups, and an empty list removes those.
#[derive(Debug, Deserialize, JsonSchema)]
pub(crate) struct SecurityGroups(#[schemars(length(max = 32))] pub(crate) Vec<SecurityGroup>);

#[derive(Debug, Deserialize, JsonSchema)]
pub(crate) struct SecurityGroup {
    /// The group's ID, such as `sg-0123456789abcdef0`. It must be set.
    #[schemars(length(min = 1))]
    pub(crate) id: Option<SecurityGroupId>,
}

/// An existing placement group to launch the machines in.
#[derive(Debug, Deserialize, JsonSchema)]
pub(crate) struct PlacementGroup {
    /// The name of the placement group.
    #[schemars(length(min = 1, max = 255))]
    pub(crate) name: String,
}

/// Makes the machines Spot Instances. With `{}`, they cost at most the On-Demand price.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Spot {
    /// The maximum hourly price in US dollars, as a quoted string.
    #[schemars(length(max = 16), pattern(r"^[0-9]+(\.[0-9]+)?$"))]
    pub(crate) max_price: Option<String>,
}

/// The EBS volumes of each machine.
#[derive(Debug, Deserialize, JsonSchema)]
pub(crate) struct Volumes {
    /// The boot volume. Its fields are merged into the class's boot volume.
    pub(crate) root: Option<Volume>,
    /// Additional volumes, which replace those of the class. Each needs `deviceName` and `size`.
    #[serde(default)]
    pub(crate) nonroot: Vec<Volume>,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Volume {
    /// The device, such as `/dev/sdf`.
    pub(crate) device_name: Option<String>,
    /// The size in GiB.
    #[schemars(range(min = 8))]
    pub(crate) size: Option<i64>,
    /// The volume type, such as `gp3`.
    pub(crate) r#type: Option<String>,
    /// Operations per second. `io1` and `io2` need it.
    pub(crate) iops: Option<i64>,
    /// MiB per second, for `gp3` only.
    pub(crate) throughput: Option<i64>,
    /// Whether the volume is encrypted.
    pub(crate) encrypted: Option<bool>,
    /// The ID or ARN of the KMS key. The default is the account's default key.
    pub(crate) encryption_key: Option<String>,
}

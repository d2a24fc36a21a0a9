//! Settings that only an EKS cluster has. Their names and shapes are the AWS provider's.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::engine::variables::Variable;

pub(crate) const ACCESS_ENTRIES: Variable<AccessEntries> = Variable::cluster("eks.accessEntries");
pub(crate) const ADDONS: Variable<Addons> = Variable::cluster("eks.addons");
pub(crate) const AMI_TYPE: Variable<AmiType> = Variable::worker("eks.amiType");
pub(crate) const ENCRYPTION: Variable<Encryption> = Variable::cluster("eks.encryptionConfig");
pub(crate) const ENDPOINT_ACCESS: Variable<EndpointAccess> =
    Variable::cluster("eks.endpointAccess");
pub(crate) const LOGGING: Variable<Logging> = Variable::cluster("eks.logging");
pub(crate) const OIDC_PROVIDER: Variable<OidcProvider> =
    Variable::cluster("eks.associateOIDCProvider");

const ARN: &str = "^arn:aws[-a-z]*:[-a-z0-9]+:[-a-z0-9]*:(aws|[0-9]{12}):[!-~]+$";

/// Where the API server can be reached from.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct EndpointAccess {
    /// Whether the API server can be reached from the internet, which is EKS's default.
    pub(crate) public: Option<bool>,
    /// The only address ranges that may use the public endpoint. Include the management cluster's
    /// range.
    #[serde(default, rename = "publicCIDRs")]
    #[schemars(length(max = 40), inner(length(max = 43)))]
    pub(crate) public_cidrs: Vec<String>,
    /// Whether the API server can be reached from inside the VPC. If this is not set, private
    /// access is turned on when public access is limited.
    pub(crate) private: Option<bool>,
}

impl EndpointAccess {
    /// Nodes that lost the public endpoint could not join without the private one.
    pub(crate) fn private(&self) -> Option<bool> {
        let is_limited = self.public == Some(false) || !self.public_cidrs.is_empty();
        self.private.or(is_limited.then_some(true))
    }
}

/// The control plane logs that EKS sends to AWS. A field that is left out keeps the class's value.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Logging {
    /// The API server's log.
    api_server: Option<bool>,
    /// The audit log.
    audit: Option<bool>,
    /// The IAM authenticator's log.
    authenticator: Option<bool>,
    /// The controller manager's log.
    controller_manager: Option<bool>,
    /// The scheduler's log.
    scheduler: Option<bool>,
}

/// Encrypts Secrets with a KMS key of your own. It can be added, but not changed or removed.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct Encryption {
    /// The key's ARN.
    #[schemars(length(max = 2048), pattern(ARN))]
    pub(crate) provider: String,
}

/// Registers the cluster with IAM as an identity provider, so that service accounts can assume
/// roles.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct OidcProvider(pub(crate) bool);

/// The IAM roles and users that may use the cluster, in addition to those in the class. The last
/// entry cannot be removed, so remove its groups and policies instead.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct AccessEntries(
    #[schemars(length(min = 1, max = 100))] pub(crate) Vec<AccessEntry>,
);

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct AccessEntry {
    /// The ARN of the role or the user.
    #[serde(rename = "principalARN")]
    #[schemars(length(max = 2048), pattern(ARN))]
    pub(crate) principal_arn: String,
    /// The principal's user name in Kubernetes. By default, EKS generates one.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(min = 1, max = 255))]
    username: Option<String>,
    /// The principal's groups in Kubernetes.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 30), inner(length(min = 1, max = 63)))]
    pub(crate) kubernetes_groups: Vec<String>,
    /// The EKS access policies that the principal gets.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 20))]
    pub(crate) access_policies: Vec<AccessPolicy>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct AccessPolicy {
    /// The policy, such as `arn:aws:eks::aws:cluster-access-policy/AmazonEKSViewPolicy`.
    #[serde(rename = "policyARN")]
    #[schemars(length(max = 2048), pattern(ARN))]
    policy_arn: String,
    pub(crate) access_scope: AccessScope,
}

/// Where the policy applies.
#[derive(Serialize, Deserialize, JsonSchema)]
pub(crate) struct AccessScope {
    /// Whether the policy applies to the whole cluster or to some namespaces.
    pub(crate) r#type: ScopeType,
    /// The namespaces that the policy applies to.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 100), inner(length(min = 1, max = 63)))]
    pub(crate) namespaces: Vec<String>,
}

#[derive(PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(crate) enum ScopeType {
    Cluster,
    Namespace,
}

/// The add-ons that EKS itself manages. Each replaces the class's add-on of that name.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct Addons(#[schemars(length(max = 50))] pub(crate) Vec<Addon>);

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Addon {
    /// The add-on's name, such as `eks-pod-identity-agent`.
    #[schemars(length(min = 2, max = 100))]
    pub(crate) name: String,
    /// The add-on's version, such as `v1.3.9-eksbuild.3`.
    #[schemars(length(min = 1, max = 100))]
    version: String,
    /// The add-on's settings, as JSON or YAML.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(min = 1, max = 16384))]
    configuration: Option<String>,
    /// What happens to fields that were edited in the cluster. By default, they are overwritten.
    #[serde(skip_serializing_if = "Option::is_none")]
    conflict_resolution: Option<ConflictResolution>,
    /// The IAM role for the add-on's service account. This needs `associateOIDCProvider`.
    #[serde(
        rename = "serviceAccountRoleARN",
        skip_serializing_if = "Option::is_none"
    )]
    #[schemars(length(max = 2048), pattern(ARN))]
    service_account_role_arn: Option<String>,
    /// Keeps the add-on's objects in the cluster when the add-on is removed.
    #[serde(skip_serializing_if = "Option::is_none")]
    preserve_on_delete: Option<bool>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum ConflictResolution {
    Overwrite,
    None,
    Preserve,
}

/// Which of Amazon's images the machines boot. It replaces the class's image, and cannot be set
/// together with `ami`.
#[derive(Serialize, Deserialize, JsonSchema)]
pub(crate) enum AmiType {
    #[serde(rename = "AmazonLinux")]
    Version2,
    #[serde(rename = "AmazonLinuxGPU")]
    Version2Gpu,
    #[serde(rename = "AmazonLinux2023")]
    Version2023,
    #[serde(rename = "AmazonLinux2023GPU")]
    Version2023Gpu,
}

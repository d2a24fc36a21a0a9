//! Variables that say where images come from.

use schemars::JsonSchema;
use serde::Deserialize;

use super::Variable;
use super::addons::ChartSettings;
use super::secret::SecretRef;
use crate::base::scalars::RegistryUrl;

pub(crate) const CREDENTIAL_PROVIDER_IMAGE: Variable<CredentialProviderImage> =
    Variable::cluster("credentialProviderImage");
pub(crate) const CREDENTIALS_REVISION: Variable<CredentialsRevision> =
    Variable::cluster("registryCredentialsRevision");
pub(crate) const IMAGE_REGISTRIES: Variable<ImageRegistries> = Variable::cluster("imageRegistries");
pub(crate) const IMAGE_REPOSITORY: Variable<Repository> =
    Variable::cluster("kubernetesImageRepository");
pub(crate) const MIRROR: Variable<Mirror> = Variable::cluster("globalImageRegistryMirror");
pub(crate) const REGISTRY_ADDON: Variable<RegistryAddon> = Variable::cluster("addons.registry");

/// An optional host and port, then the path of an OCI image reference.
macro_rules! repository {
    () => {
        concat!(
            r"(([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*|\[[a-fA-F0-9:]+\])(:[0-9]+)?/)?",
            r"[a-z0-9]+(([._/]|__|-+)[a-z0-9]+)*",
        )
    };
}
pub(super) use repository;

const REPOSITORY: &str = concat!("^", repository!(), "$");

/// A host, a path, and a tag or a digest. `ctr` fills in none of them.
pub(super) const REFERENCE: &str = concat!(
    r"^[A-Za-z0-9][A-Za-z0-9.-]*(:[0-9]+)?(/[a-z0-9][a-z0-9._-]*)+",
    r"(:[0-9A-Za-z_][0-9A-Za-z_.-]*|(:[0-9A-Za-z_][0-9A-Za-z_.-]*)?@sha256:[0-9a-f]{64})$",
);

/// The image that holds the kubelet's credential providers. Include its host, and its tag or
/// digest. The default is `ghcr.io/mesosphere/dynamic-credential-provider:v0.5.3`. A node pulls
/// this image only if it lacks the providers and needs them to log in to ECR, GCR or ACR with its
/// machine identity. Under the `-v1` handlers, a node needs the providers for every login.
#[derive(Debug, Deserialize, JsonSchema)]
pub(crate) struct CredentialProviderImage(
    #[schemars(length(max = 512), pattern(REFERENCE))] pub(crate) String,
);

/// Any whole number. Raise it after you change a registry's password or CA. That replaces every
/// machine, and the new machines get the new password or CA.
#[derive(Debug, Deserialize, JsonSchema)]
pub(crate) struct CredentialsRevision(#[schemars(range(min = 0))] pub(crate) i32);

/// The repository of Kubernetes' own images, in place of `registry.k8s.io`.
#[derive(Debug, Deserialize, JsonSchema)]
pub(crate) struct Repository(
    #[schemars(length(min = 1, max = 2048), pattern(REPOSITORY))] pub(crate) String,
);

/// The image, in place of kubeadm's choice.
#[derive(Debug, Deserialize, JsonSchema)]
pub(crate) struct Image {
    /// The repository, without the image's own name.
    pub(crate) repository: Option<Repository>,
    /// The tag.
    #[schemars(length(min = 1, max = 128), pattern(r"^[0-9A-Za-z_][0-9A-Za-z_.-]*$"))]
    pub(crate) tag: Option<String>,
}

/// Registries that need a login or a private CA.
#[derive(Debug, Deserialize, JsonSchema)]
pub(crate) struct ImageRegistries(#[schemars(length(max = 32))] pub(crate) Vec<Registry>);

/// A registry that is tried first for every image. The image's own registry is the fallback.
#[derive(Debug, Deserialize, JsonSchema)]
pub(crate) struct Mirror(pub(crate) Registry);

#[derive(Debug, Deserialize, JsonSchema)]
pub(crate) struct Registry {
    /// The registry's `http://` or `https://` URL.
    #[schemars(with = "String", pattern("^https?://"), extend("format" = "uri"))]
    pub(crate) url: RegistryUrl,
    pub(crate) credentials: Option<RegistryCredentials>,
}

/// A Secret with the keys `username` and `password`, `ca.crt`, or all three.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct RegistryCredentials {
    pub(crate) secret_ref: Option<SecretRef>,
}

/// An image registry inside the cluster, which nodes use as a mirror. It answers at the 20th
/// address of the first service range, and needs a default StorageClass. If topopatch does not
/// install it, give its CA as `ca.crt` in the Secret `<cluster>-registry-addon-ca`.
#[derive(Debug, Deserialize, JsonSchema)]
pub(crate) struct RegistryAddon {
    /// The registry software to install.
    #[schemars(extend("default" = "CNCF Distribution"))]
    #[expect(dead_code, reason = "there is only one")]
    provider: RegistryProvider,
    #[serde(flatten)]
    pub(crate) chart: ChartSettings,
}

#[derive(Debug, Deserialize, JsonSchema)]
enum RegistryProvider {
    #[serde(rename = "CNCF Distribution")]
    CncfDistribution,
}

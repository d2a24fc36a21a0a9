//! The variables under the `docker` keys.

use schemars::JsonSchema;
use serde::Deserialize;

use super::control_plane::AutoRenewCertificates;
use super::{Definition, Variable};

pub(crate) const CUSTOM_IMAGE: Variable<CustomImage> = Variable::node("docker.customImage");

/// Variables that CAREN's Docker schemas accept although they can have no effect. Only a control
/// plane provider renews certificates.
pub(crate) const UNREAD: &[Definition] = &[
    Variable::<DockerCluster>::cluster("docker").definition,
    Variable::<AutoRenewCertificates>::worker("autoRenewCertificates").definition,
];

/// An OCI image reference: an optional registry, a path, and an optional tag and digest.
const REFERENCE: &str = concat!(
    "^",
    super::registries::repository!(),
    r"(:[0-9A-Za-z_][0-9A-Za-z_.-]{0,127})?",
    r"(@[A-Za-z][A-Za-z0-9]*([-_+.][A-Za-z][A-Za-z0-9]*)*:[0-9A-Fa-f]{32,})?$",
);

/// The container image that each machine runs. It holds one Kubernetes version.
#[derive(Debug, Deserialize, JsonSchema)]
pub(crate) struct CustomImage(
    #[schemars(length(min = 1, max = 2048), pattern(REFERENCE))] pub(crate) String,
);

/// Always empty: a Docker cluster has no settings of its own.
#[derive(Debug, Deserialize, JsonSchema)]
struct DockerCluster {}

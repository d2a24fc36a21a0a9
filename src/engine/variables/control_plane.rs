//! Variables of a kubeadm control plane.

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize, de};

use super::Variable;
use super::registries::Image;
use crate::base::scalars::PastedText;

/// Lets a Cluster add, drop or switch encryption. The value is the cipher to move to, or
/// [`NO_ENCRYPTION`], so that an annotation left behind does not allow the next change too.
pub(crate) const ALLOW_ENCRYPTION_CHANGE: &str = "topopatch.io/allow-encryption-change";
pub(crate) const NO_ENCRYPTION: &str = "none";

pub(crate) const API_SERVER_SANS: Variable<ApiServerSans> =
    Variable::cluster("extraAPIServerCertSANs");
pub(crate) const AUTO_RENEW_CERTIFICATES: Variable<AutoRenewCertificates> =
    Variable::control_plane("autoRenewCertificates");
pub(crate) const CORE_DNS: Variable<CoreDns> = Variable::cluster("dns.coreDNS");
pub(crate) const ENCRYPTION_AT_REST: Variable<EncryptionAtRest> =
    Variable::cluster("encryptionAtRest");
pub(crate) const KUBE_PROXY: Variable<KubeProxy> = Variable::cluster("kubeProxy");
pub(crate) const POD_SECURITY_ADMISSION: Variable<PodSecurityAdmission> =
    Variable::cluster("podSecurityAdmission");

const DNS_LABEL: &str = "^[a-z0-9]([-a-z0-9]*[a-z0-9])?$";
const DNS_NAME: &str = r"^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$";

/// Additional DNS names and IPv4 addresses for the API server's certificate. The certificate always
/// includes the endpoint's host.
#[derive(Debug, Deserialize, JsonSchema)]
#[schemars(extend("uniqueItems" = true))]
pub(crate) struct ApiServerSans(
    #[schemars(length(max = 100), inner(length(max = 253), pattern(DNS_NAME)))]
    pub(crate)  Vec<String>,
);

/// Replaces control plane machines before their certificates expire.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct AutoRenewCertificates {
    /// How many days before the certificates expire a machine is replaced. It must be at least 7,
    /// or 0 to turn renewal off.
    #[schemars(extend("x-kubernetes-validations" = [
        {"rule": "self == 0 || self >= 7", "message": "must be 0 or at least 7"},
    ]))]
    #[schemars(with = "i32")]
    pub(crate) days_before_expiry: RenewalDays,
}

#[derive(Debug, Deserialize)]
#[serde(try_from = "i32")]
pub(crate) struct RenewalDays(pub(crate) i32);

impl TryFrom<i32> for RenewalDays {
    type Error = &'static str;

    fn try_from(days: i32) -> Result<Self, Self::Error> {
        match days {
            0 | 7.. => Ok(Self(days)),
            _ => Err("must be 0 or at least 7"),
        }
    }
}

/// CoreDNS. With `{}`, its version follows the Kubernetes version.
#[derive(Debug, Deserialize, JsonSchema)]
pub(crate) struct CoreDns {
    pub(crate) image: Option<Image>,
}

/// Encrypts Secrets and ConfigMaps in etcd.
#[derive(Debug, Deserialize, JsonSchema)]
pub(crate) struct EncryptionAtRest {
    /// One entry, which names one cipher.
    #[serde(rename = "providers", deserialize_with = "only_cipher")]
    #[schemars(with = "Vec<EncryptionProvider>")]
    #[schemars(length(max = 1), extend("default" = [{"aescbc": {}}]))]
    pub(crate) cipher: Cipher,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Cipher {
    Aescbc,
    Secretbox,
}

#[derive(Deserialize, JsonSchema)]
struct EncryptionProvider {
    /// AES in CBC mode.
    aescbc: Option<NoSettings>,
    /// The `XSalsa20` cipher with `Poly1305`.
    secretbox: Option<NoSettings>,
}

#[derive(Deserialize, JsonSchema)]
struct NoSettings {}

/// The encryption Secret is written only once, so the choice of cipher must be unambiguous.
fn only_cipher<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Cipher, D::Error> {
    let providers = Vec::<EncryptionProvider>::deserialize(deserializer)?;
    let named = |p: &EncryptionProvider| (p.aescbc.is_some(), p.secretbox.is_some());
    match providers.iter().map(named).collect::<Vec<_>>()[..] {
        [(true, false)] => Ok(Cipher::Aescbc),
        [(false, true)] => Ok(Cipher::Secretbox),
        _ => Err(de::Error::custom(
            "must have one entry, with exactly one of aescbc and secretbox",
        )),
    }
}

/// Settings for kube-proxy.
#[derive(Debug, Deserialize, JsonSchema)]
pub(crate) struct KubeProxy {
    /// How kube-proxy forwards Services, or `disabled` if the network plugin forwards them. It
    /// cannot change.
    #[schemars(extend("x-kubernetes-validations" = [
        {"rule": "self == oldSelf", "message": "cannot change once it is set"},
    ]))]
    pub(crate) mode: Option<KubeProxyMode>,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(crate) enum KubeProxyMode {
    Iptables,
    Nftables,
    Disabled,
}

/// The Pod Security Standards for namespaces that do not set their own.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct PodSecurityAdmission {
    /// Pods below this level are refused.
    #[schemars(extend("default" = "privileged"))]
    pub(crate) enforce: PodSecurityLevel,
    /// Pods below this level are marked in the audit log.
    #[schemars(extend("default" = "privileged"))]
    pub(crate) audit: PodSecurityLevel,
    /// Pods below this level get a warning.
    #[schemars(extend("default" = "privileged"))]
    pub(crate) warn: PodSecurityLevel,
    #[schemars(extend("default" = {"namespaces": ["kube-system"]}))]
    pub(crate) exemptions: PodSecurityExemptions,
}

#[derive(Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(crate) enum PodSecurityLevel {
    Privileged,
    Baseline,
    Restricted,
}

/// Pods that are exempt from all levels.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct PodSecurityExemptions {
    /// The namespaces whose Pods are exempt.
    #[schemars(length(max = 64), inner(length(min = 1, max = 63), pattern(DNS_LABEL)))]
    #[schemars(extend("default" = ["kube-system"]))]
    pub(crate) namespaces: Vec<PastedText>,
    /// The users whose Pods are exempt.
    #[serde(default)]
    #[schemars(length(max = 64), inner(length(min = 1, max = 256)))]
    pub(crate) usernames: Vec<PastedText>,
    /// The runtime classes whose Pods are exempt.
    #[serde(default)]
    #[schemars(length(max = 64), inner(length(min = 1, max = 63), pattern(DNS_NAME)))]
    pub(crate) runtime_class_names: Vec<PastedText>,
}

//! Where a control plane's etcd runs, and the annotation that says where managed etcd listens.

use std::collections::BTreeSet;
use std::fmt;

use schemars::JsonSchema;
use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::Value;

use super::Variable;
use super::nutanix::MachineDetails;
use super::registries::Image;
use crate::base::scalars::{Host, PastedText};

pub(crate) const IMAGE: Variable<Image> = Variable::cluster("etcd.image");
pub(crate) const EXTERNAL: Variable<External> = Variable::cluster("etcd.external");
pub(crate) const MANAGED: Variable<Managed> = Variable::cluster("etcd.managed");
/// The path of the [`MachineDetails`] inside [`MANAGED`].
pub(crate) const MANAGED_DETAILS: &str = "nutanix.machineDetails";

/// An annotation on the Cluster. Patches read the endpoints from it, so that hooks make no API
/// call.
pub(crate) const ANNOTATION: &str = "topopatch.io/etcd-endpoints";
pub(crate) const PENDING: &str = "pending";
/// A KubeadmControlPlane cannot switch to external etcd later, so it needs an endpoint from the
/// start.
pub(crate) const PLACEHOLDER: &str = "https://etcd.invalid:2379";
/// A label on the objects of managed etcd. Its value is the name of the EtcdadmCluster.
pub(crate) const MEMBER_LABEL: &str = "cluster.x-k8s.io/etcd-cluster";

/// An etcd cluster that you run. It needs the Secrets `<cluster>-etcd`, with the CA as `tls.crt`,
/// and `<cluster>-apiserver-etcd-client`, with `tls.crt` and `tls.key`.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct External {
    /// The members' client URLs, such as `https://192.0.2.31:2379`. Their order does not matter.
    #[schemars(with = "Vec<String>", length(min = 1, max = 50))]
    #[schemars(inner(length(max = 512), pattern("^https://")))]
    #[schemars(extend("uniqueItems" = true))]
    pub(crate) endpoints: Endpoints,
}

/// Runs etcd on its own machines, which start before the control plane. It needs the two etcdadm
/// controllers. With managed etcd, `clusterctl move` refuses the Cluster's namespace.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Managed {
    /// The number of members, which must be odd.
    #[schemars(range(min = 1, max = 9), extend("default" = 3, "x-kubernetes-validations" = [
        {"rule": "self % 2 == 1", "message": "must be odd"},
    ]))]
    #[serde(deserialize_with = "odd")]
    #[schemars(with = "i32")]
    pub(crate) replicas: i32,
    /// The version of etcd, such as `3.5.24`. kubeadm requires a minimum version, which even a
    /// patch release of kubeadm can raise.
    #[schemars(length(max = 64), pattern(r"^v?3\.[0-9]+\.[0-9]+(-[0-9A-Za-z.-]+)?$"))]
    pub(crate) version: String,
    /// Where etcdadm downloads etcd from, unless the image has that version.
    // The bootstrap provider pastes it into YAML and into a shell command, without quotes.
    #[serde(rename = "releaseURL")]
    #[schemars(length(max = 2048))]
    #[schemars(pattern("^https?://[-A-Za-z0-9._~:/%+=,]*[-A-Za-z0-9._~/%+=]$"))]
    pub(crate) release_url: Option<String>,
    /// Shell commands that put `etcdadm` on the `PATH`. Without them, the image must have it.
    #[serde(default)]
    #[schemars(with = "Vec<String>", length(max = 32))]
    #[schemars(inner(length(min = 1, max = 4096)))]
    pub(crate) etcdadm_install_commands: Vec<PastedText>,
    pub(crate) nutanix: ManagedOnNutanix,
}

/// Settings that are particular to Nutanix.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(extend("x-kubernetes-validations" = [
    {
        "rule": "!has(self.machineDetails.imageLookup)",
        "message": NO_LOOKUP,
    },
    {
        "rule": "!has(self.machineDetails.subnets) || size(self.machineDetails.subnets) <= 1",
        "message": ONE_SUBNET,
    },
]))]
pub(crate) struct ManagedOnNutanix {
    /// The etcd machines. They inherit nothing from the class's templates. Set `image`. Also set
    /// `cluster` and one subnet, unless the control plane has failure domains.
    #[serde(deserialize_with = "fit_for_etcd")]
    #[schemars(with = "MachineDetails")]
    pub(crate) machine_details: MachineDetails,
}

const NO_LOOKUP: &str =
    "an etcd machine needs image, because it has no Kubernetes version for imageLookup to use";
const ONE_SUBNET: &str =
    "an etcd machine can have only one entry in subnets, because a member has one address";

// The engine does not evaluate CEL, so this function and the next repeat the CEL rules.
fn odd<'de, D: Deserializer<'de>>(deserializer: D) -> Result<i32, D::Error> {
    match i32::deserialize(deserializer)? {
        even if even % 2 == 0 => Err(D::Error::custom("must be odd")),
        odd => Ok(odd),
    }
}

fn fit_for_etcd<'de, D: Deserializer<'de>>(deserializer: D) -> Result<MachineDetails, D::Error> {
    match MachineDetails::deserialize(deserializer)? {
        details if details.image_lookup.is_some() => Err(D::Error::custom(NO_LOOKUP)),
        details if details.subnets.len() > 1 => Err(D::Error::custom(ONE_SUBNET)),
        details => Ok(details),
    }
}

/// The client URL of one member.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub(crate) struct Endpoint(String);

/// Sorted, so that reordering the endpoints does not replace machines.
pub(crate) type Endpoints = BTreeSet<Endpoint>;

impl TryFrom<String> for Endpoint {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        if text == PLACEHOLDER {
            return Err("is the placeholder for managed etcd that is not ready");
        }
        // kubeadm joins the endpoints with commas, which a URL parser would accept inside one.
        let is_valid = || {
            let url = url::Url::parse(&text).ok()?;
            let authority = text.strip_prefix("https://")?.trim_end_matches('/');
            let is_plain = |c: char| c.is_ascii_alphanumeric() || "-_.:[]".contains(c);
            let host = url.host_str()?.trim_matches(['[', ']']);
            Some(authority.chars().all(is_plain) && host.parse::<Host>().is_ok())
        };
        match is_valid() {
            Some(true) => Ok(Self(text)),
            _ => Err("must be https://<host>:<port>, with no login, path or query"),
        }
    }
}

/// The parsed value of [`ANNOTATION`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Published {
    Pending,
    Ready(Endpoints),
}

impl Published {
    /// Returns `None` for text that the controller never writes.
    pub(crate) fn parse(text: &str) -> Option<Self> {
        if text == PENDING {
            return Some(Self::Pending);
        }
        let endpoints = text.split(',').map(|url| url.to_owned().try_into().ok());
        endpoints.collect::<Option<_>>().map(Self::Ready)
    }

    /// Reads kubeadm's list of endpoints. `None` if there is none, as with stacked etcd.
    pub(crate) fn of_kubeadm(cluster_configuration: &Value) -> Option<Self> {
        let list = &cluster_configuration["etcd"]["external"]["endpoints"];
        if list[0] == PLACEHOLDER {
            return Some(Self::Pending);
        }
        Endpoints::deserialize(list).ok().map(Self::Ready)
    }

    pub(crate) fn endpoints(&self) -> Option<&Endpoints> {
        match self {
            Self::Pending => None,
            Self::Ready(endpoints) => Some(endpoints),
        }
    }
}

impl fmt::Display for Published {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self::Ready(endpoints) = self else {
            return f.write_str(PENDING);
        };
        let urls: Vec<_> = endpoints.iter().map(|url| url.0.as_str()).collect();
        f.write_str(&urls.join(","))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_endpoint_is_a_host_and_a_port() {
        let good = ["192.0.2.1:2379", "[2001:db8::1]:2379", "a.example/", "A_b"];
        let bad = [
            "",
            "a:2379,b",
            "u:p@a",
            "a/v3",
            "a?b",
            "a:65536",
            "a b",
            "a\n",
            "{{a}}",
            "2001:db8::1:2379",
            "etcd.invalid:2379",
        ];
        for text in good.into_iter().chain(bad) {
            let parsed = Endpoint::try_from(format!("https://{text}"));
            assert_eq!(parsed.is_ok(), good.contains(&text), "{text}");
        }
        assert!(Endpoint::try_from("http://a:2379".to_owned()).is_err());
    }

    #[test]
    fn the_annotation_is_written_sorted() {
        let text = |text| Published::parse(text).map(|published| published.to_string());
        assert_eq!(text("https://b,https://a").unwrap(), "https://a,https://b");
        assert_eq!(text(PENDING).unwrap(), PENDING);
        for unreadable in ["", "https://a,", "Pending", PLACEHOLDER] {
            assert_eq!(text(unreadable), None, "{unreadable}");
        }
    }
}

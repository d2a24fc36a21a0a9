//! Variables of a node's operating system and of how it joins.

use schemars::JsonSchema;
use serde::Deserialize;

use super::Variable;

pub(crate) const NODE_REGISTRATION: Variable<NodeRegistration> = Variable::node("nodeRegistration");
pub(crate) const NTP: Variable<Ntp> = Variable::cluster("ntp");
pub(crate) const PROXY: Variable<Proxy> = Variable::cluster("proxy");
pub(crate) const TAINTS: Variable<Taints> = Variable::node("taints");
pub(crate) const USERS: Variable<Users> = Variable::cluster("users");

/// How kubeadm registers the node.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(extend("default" = {}))]
pub(crate) struct NodeRegistration {
    /// The kubeadm checks whose failure is only a warning.
    #[schemars(length(max = 50), inner(length(min = 1, max = 512)))]
    #[schemars(extend("default" = ["SystemVerification"]))]
    pub(crate) ignore_preflight_errors: Vec<String>,
}

/// Time synchronisation on every node.
#[derive(Debug, Deserialize, JsonSchema)]
pub(crate) struct Ntp {
    /// IP addresses or DNS names of time servers.
    #[schemars(length(min = 1, max = 16), inner(length(max = 253)))]
    #[schemars(extend("uniqueItems" = true, "x-kubernetes-validations" = [{
        "rule": "self.all(s, isIP(s) || s.matches('^[a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*[.]?$'))",
        "message": "each server must be an IP address or a DNS name in lower case",
    }]))]
    pub(crate) servers: Vec<String>,
}

/// The proxy that containerd and the kubelet use on every node.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Proxy {
    /// The proxy for HTTP.
    #[schemars(length(min = 1, max = 2048))]
    pub(crate) http: Option<String>,
    /// The proxy for HTTPS.
    #[schemars(length(min = 1, max = 2048))]
    pub(crate) https: Option<String>,
    /// Hosts, domains and networks to reach directly, beside the cluster's own.
    #[serde(default)]
    #[schemars(length(max = 128), inner(length(min = 1, max = 253)))]
    pub(crate) additional_no: Vec<String>,
}

/// The taints that each node registers with.
#[derive(Debug, Deserialize, JsonSchema)]
pub(crate) struct Taints(#[schemars(length(max = 32))] pub(crate) Vec<Taint>);

#[derive(Debug, Deserialize, JsonSchema)]
pub(crate) struct Taint {
    /// The taint's key.
    #[schemars(length(max = 253))]
    pub(crate) key: String,
    /// The taint's value.
    #[schemars(length(min = 1, max = 63))]
    pub(crate) value: Option<String>,
    /// What happens to Pods that do not tolerate it.
    #[schemars(extend("default" = "NoSchedule"))]
    pub(crate) effect: TaintEffect,
}

#[derive(Debug, Deserialize, JsonSchema)]
pub(crate) enum TaintEffect {
    NoSchedule,
    PreferNoSchedule,
    NoExecute,
}

/// Accounts on every node.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct Users(#[schemars(length(max = 32))] pub(crate) Vec<User>);

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct User {
    /// The login name.
    #[schemars(length(min = 1, max = 256))]
    pub(crate) name: String,
    /// A password hash as `crypt` writes it. Without one, password logins are locked.
    #[schemars(length(min = 1, max = 256))]
    pub(crate) hashed_password: Option<String>,
    /// Public keys that may log in.
    #[serde(default)]
    #[schemars(length(max = 100), inner(length(min = 1, max = 2048)))]
    pub(crate) ssh_authorized_keys: Vec<String>,
    /// A sudoers rule, such as `ALL=(ALL) NOPASSWD:ALL`.
    #[schemars(length(min = 1, max = 256))]
    pub(crate) sudo: Option<String>,
}

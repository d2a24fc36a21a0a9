//! The control plane endpoint and its virtual IP.

use schemars::JsonSchema;
use serde::Deserialize;

use crate::base::scalars::Host;
use crate::engine::variables::Variable;

pub(crate) const ENDPOINT: Variable<Endpoint> =
    Variable::cluster("nutanix.controlPlaneEndpoint").required();

/// Where nodes and clients reach the API server. It cannot change once the cluster runs.
#[derive(Debug, Deserialize, JsonSchema)]
pub(crate) struct Endpoint {
    /// An IP address or a DNS name.
    #[schemars(with = "String", length(min = 1, max = 253))]
    pub(crate) host: Host,
    /// The TCP port, usually 6443.
    #[schemars(range(min = 1))]
    pub(crate) port: u16,
    #[serde(rename = "virtualIP")]
    pub(crate) virtual_ip: Option<VirtualIp>,
}

/// Lets the control plane machines hold the endpoint's address themselves. To use the defaults,
/// write `{}`. Leave it out if a load balancer serves the endpoint.
#[derive(Debug, Deserialize, JsonSchema)]
pub(crate) struct VirtualIp {
    /// The program that holds the address.
    #[schemars(extend("default" = "KubeVIP"))]
    #[expect(dead_code, reason = "there is only one provider")]
    provider: VirtualIpProvider,
    configuration: Option<VirtualIpConfiguration>,
}

#[derive(Debug, Deserialize, JsonSchema)]
enum VirtualIpProvider {
    #[serde(rename = "KubeVIP")]
    KubeVip,
}

/// The address and port to hold, where they differ from the endpoint's, as behind NAT.
#[derive(Debug, Deserialize, JsonSchema)]
struct VirtualIpConfiguration {
    /// An IPv4 address. The default is the endpoint's host.
    #[schemars(with = "Option<String>", length(min = 1), extend("format" = "ipv4"))]
    address: Option<Host>,
    /// The port. The default is the endpoint's port.
    #[schemars(range(min = 1))]
    port: Option<u16>,
}

impl VirtualIp {
    /// The address to hold, if it is not the endpoint's.
    pub(crate) fn address(&self) -> Option<&Host> {
        self.configuration.as_ref()?.address.as_ref()
    }

    /// The port to serve, if it is not the endpoint's.
    pub(crate) fn port(&self) -> Option<u16> {
        self.configuration.as_ref()?.port
    }
}

use crate::base::finding::{Code, Finding};
use crate::base::scalars::Host;
use crate::engine::item::Item;
use crate::engine::rules::{Rule, Topology, text};
use crate::engine::template::{self, Target};
use crate::engine::variables::nutanix::ENDPOINT;

const CODE: Code = Code::error(
    "incomplete-endpoint",
    "The NutanixCluster would lack a usable host or port in its control plane endpoint, or an \
     override on the control plane names a different endpoint from the Cluster's. Nutanix \
     provides no endpoint itself, so the control plane would never come up.",
);

pub(super) const RULE: Rule = Rule { code: &CODE, check };

fn check(topology: &Topology, findings: &mut Vec<Finding>) {
    for (item, spec) in topology.templates(&Target::NUTANIX_CLUSTER) {
        let endpoint = &spec["controlPlaneEndpoint"];
        let port = endpoint["port"].as_u64().filter(|port| *port != 0);
        let message = match (text(&endpoint["host"]), port) {
            (Some(_), Some(_)) => None,
            (Some(_), None) => Some("has a host but no port"),
            (None, Some(_)) => Some("has a port but no host"),
            (None, None) => Some("is not set"),
        };
        if let Some(message) = message {
            let finding = CODE.of_field(template::place(&item.id, "controlPlaneEndpoint"), message);
            findings.push(finding.help("set clusterConfig.nutanix.controlPlaneEndpoint"));
        }

        if text(&endpoint["host"]).is_some_and(|host| !is_reachable(host)) {
            let place = item.blame(&ENDPOINT.definition, "host", "controlPlaneEndpoint.host");
            let message = "must be a DNS name or an IP address that nodes can connect to";
            findings.push(CODE.of_field(place, message));
        }
        if port.is_some_and(|port| port > u16::MAX.into()) {
            let place = template::place(&item.id, "controlPlaneEndpoint.port");
            findings.push(CODE.of_field(place, "must be at most 65535"));
        }

        for (control_plane, _) in topology.templates(&Target::KUBEADM_CONTROL_PLANE) {
            if address(item).is_some() && address(control_plane) != address(item) {
                let place = control_plane.place(&ENDPOINT.definition, "");
                let finding =
                    CODE.of_field(place, "must have the same host and port as the Cluster's");
                let help = "an override replaces the whole variable, so repeat the endpoint in it";
                findings.push(finding.help(help).affecting(&control_plane.owner));
            }
        }
    }
}

/// `0.0.0.0` counts as a placeholder.
fn is_reachable(host: &str) -> bool {
    let host = host.parse::<Host>();
    host.is_ok_and(|host| !host.ip().is_some_and(|ip| ip.is_unspecified()))
}

fn address(item: &Item) -> Option<(&Host, u16)> {
    let endpoint = item.get(&ENDPOINT)?;
    Some((&endpoint.host, endpoint.port))
}

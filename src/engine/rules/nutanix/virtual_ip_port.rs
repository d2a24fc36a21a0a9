use crate::base::finding::{Code, FieldPath, Finding};
use crate::engine::rules::{Rule, Topology, mentions};
use crate::engine::template::Target;
use crate::engine::variables::nutanix::{ENDPOINT, VirtualIp};

const CODE: Code = Code::error(
    "virtual-ip-port",
    "The virtual IP's port is not the one that the API servers listen on. Unless the class turns \
     on its load balancer, kube-vip only moves an address and forwards no port, so nothing would \
     answer there.",
)
.since(2);

pub(super) const RULE: Rule = Rule { code: &CODE, check };

const DEFAULT_PORT: u64 = 6443;
const BIND_PORTS: [&str; 2] = [
    "initConfiguration.localAPIEndpoint.bindPort",
    "joinConfiguration.controlPlane.localAPIEndpoint.bindPort",
];

fn check(topology: &Topology, findings: &mut Vec<Finding>) {
    for (item, spec) in topology.templates(&Target::KUBEADM_CONTROL_PLANE) {
        let Some(endpoint) = item.get(&ENDPOINT) else {
            continue;
        };
        let (port, field) = match endpoint.virtual_ip.as_ref().map(VirtualIp::port) {
            Some(Some(port)) => (port, "virtualIP.configuration.port"),
            Some(None) => (endpoint.port, "port"),
            None => continue,
        };
        // kube-vip's load balancer can forward one port to another.
        if mentions(spec, "lb_enable") {
            continue;
        }
        let bound = BIND_PORTS.map(|path| {
            let given = FieldPath::from(path).find(&spec["kubeadmConfigSpec"]);
            given.and_then(|port| port.as_u64().filter(|port| *port != 0))
        });
        let mut bound = bound.into_iter().map(|port| port.unwrap_or(DEFAULT_PORT));
        if let Some(other) = bound.find(|bound| *bound != u64::from(port)) {
            let message = format!("is {port}, but an API server listens on {other}");
            let help = format!(
                "use {other}, or set {} in the class",
                BIND_PORTS.join(" and ")
            );
            findings.push(
                CODE.of_field(item.place(&ENDPOINT.definition, field), message)
                    .help(help),
            );
        }
    }
}

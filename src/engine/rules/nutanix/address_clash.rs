use std::net::IpAddr;

use serde_json::Value;

use crate::base::finding::{Code, FieldPath, Finding};
use crate::base::scalars::Host;
use crate::engine::rules::{Rule, Topology};
use crate::engine::template::Target;
use crate::engine::variables::addons::SERVICE_LOAD_BALANCER;
use crate::engine::variables::nutanix::ENDPOINT;

const CODE: Code = Code::error(
    "prism-central-address-clash",
    "Prism Central's IP address is also the control plane endpoint, its virtual IP, or part of a \
     load balancer range. The cluster would claim that address and cut Prism Central off. DNS \
     names are not resolved.",
);

pub(super) const RULE: Rule = Rule { code: &CODE, check };

const HELP: &str = "give the cluster addresses that nothing else uses";

fn check(topology: &Topology, findings: &mut Vec<Finding>) {
    for (item, spec) in topology.templates(&Target::NUTANIX_CLUSTER) {
        let Some(prism) = ip(&spec["prismCentral"]["address"]) else {
            continue;
        };
        let mut clash = |place, verb| {
            let message = format!("{verb} {prism}, the address of Prism Central");
            findings.push(CODE.of_field(place, message).help(HELP));
        };

        if ip(&spec["controlPlaneEndpoint"]["host"]) == Some(prism) {
            let host = item.blame(&ENDPOINT.definition, "host", "controlPlaneEndpoint.host");
            clash(host, "must not be");
        }
        let virtual_ip = item.get(&ENDPOINT).and_then(|e| e.virtual_ip.as_ref());
        if virtual_ip.and_then(|vip| vip.address()?.ip()) == Some(prism) {
            let address = item.place(&ENDPOINT.definition, "virtualIP.configuration.address");
            clash(address, "must not be");
        }

        let balancer = item.get(&SERVICE_LOAD_BALANCER);
        let configuration = balancer.and_then(|balancer| balancer.configuration.as_ref());
        let ranges = configuration.into_iter().flat_map(|c| &c.address_ranges);
        for (index, range) in ranges.enumerate() {
            if (IpAddr::V4(range.start)..=IpAddr::V4(range.end)).contains(&prism) {
                let field = FieldPath::from("configuration.addressRanges").index(index);
                let range = item.place(&SERVICE_LOAD_BALANCER.definition, field);
                clash(range, "must not include");
            }
        }
    }
}

fn ip(host: &Value) -> Option<IpAddr> {
    host.as_str()?.parse::<Host>().ok()?.ip()
}

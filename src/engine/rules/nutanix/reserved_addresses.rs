use std::net::IpAddr;

use ipnet::IpNet;

use super::address_clash::{balancer_ranges, ip, own_addresses};
use crate::base::finding::{Code, Finding};
use crate::engine::rules::{Rule, Topology};
use crate::engine::template::Target;
use crate::engine::variables::nutanix::PRISM_CENTRAL;

const CODE: Code = Code::error(
    "address-in-range",
    "The control plane endpoint, its virtual IP or Prism Central has an address in the Cluster's \
     range for Pods or for Services, or a load balancer range overlaps one of those ranges or \
     contains the endpoint. Traffic for that address would go to a Pod or a Service. DNS names \
     are not resolved.",
)
.since(2);

pub(super) const RULE: Rule = Rule { code: &CODE, check };

fn check(topology: &Topology, findings: &mut Vec<Finding>) {
    for (item, spec) in topology.templates(&Target::NUTANIX_CLUSTER) {
        let network = &item.cluster.builtin.network;
        let ranges = [("Pods", &network.pods), ("Services", &network.services)];
        let overlapped = |first: IpAddr, last: IpAddr| {
            ranges.iter().find_map(|(name, blocks)| {
                let mut blocks = blocks
                    .iter()
                    .filter_map(|block| block.parse::<IpNet>().ok());
                let block =
                    blocks.find(|block| first <= block.broadcast() && block.network() <= last)?;
                Some(format!("the range for {name}, {block}"))
            })
        };
        let own = own_addresses(item, spec);
        let prism = ip(&spec["prismCentral"]["address"]);
        let prism = prism.map(|address| {
            (
                address,
                item.blame(&PRISM_CENTRAL.definition, "url", "prismCentral.address"),
            )
        });
        for (address, place) in own.iter().cloned().chain(prism) {
            if let Some(range) = overlapped(address, address) {
                findings.push(CODE.at(place, format!("{address} is in {range}")));
            }
        }
        for (range, place) in balancer_ranges(item) {
            let held = own.iter().find(|(address, _)| range.contains(address));
            let held = held.map(|(address, _)| format!("the control plane's address, {address}"));
            if let Some(other) = overlapped(*range.start(), *range.end()).or(held) {
                findings.push(CODE.of_field(place, format!("must not overlap {other}")));
            }
        }
    }
}

use std::net::IpAddr;
use std::ops::RangeInclusive;

use serde_json::Value;

use crate::base::finding::{Code, FieldPath, Finding, Place};
use crate::base::scalars::Host;
use crate::engine::item::Item;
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

        for (_, place) in own_addresses(item, spec)
            .into_iter()
            .filter(|(own, _)| *own == prism)
        {
            clash(place, "must not be");
        }
        for (_, place) in balancer_ranges(item).filter(|(range, _)| range.contains(&prism)) {
            clash(place, "must not include");
        }
    }
}

/// The endpoint and the virtual IP, if they are IP addresses.
pub(super) fn own_addresses(item: &Item, spec: &Value) -> Vec<(IpAddr, Place)> {
    let host = ip(&spec["controlPlaneEndpoint"]["host"]);
    let host = host.map(|host| {
        (
            host,
            item.blame(&ENDPOINT.definition, "host", "controlPlaneEndpoint.host"),
        )
    });
    let virtual_ip = item
        .get(&ENDPOINT)
        .and_then(|e| e.virtual_ip.as_ref()?.address()?.ip());
    let virtual_ip = virtual_ip.map(|address| {
        (
            address,
            item.place(&ENDPOINT.definition, "virtualIP.configuration.address"),
        )
    });
    host.into_iter().chain(virtual_ip).collect()
}

pub(super) fn balancer_ranges(
    item: &Item,
) -> impl Iterator<Item = (RangeInclusive<IpAddr>, Place)> {
    let configuration = item
        .get(&SERVICE_LOAD_BALANCER)
        .and_then(|balancer| balancer.configuration.as_ref());
    let ranges = configuration.into_iter().flat_map(|c| &c.address_ranges);
    ranges.enumerate().map(|(index, range)| {
        let field = FieldPath::from("configuration.addressRanges").index(index);
        (
            range.start.into()..=range.end.into(),
            item.place(&SERVICE_LOAD_BALANCER.definition, field),
        )
    })
}

pub(super) fn ip(host: &Value) -> Option<IpAddr> {
    host.as_str()?.parse::<Host>().ok()?.ip()
}

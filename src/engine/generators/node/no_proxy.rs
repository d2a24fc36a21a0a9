//! The addresses that a node reaches without its proxy.

use std::net::IpAddr;

use ipnet::{IpNet, IpSubnets, Ipv4Subnets, Ipv6Subnets};
use itertools::Itertools;

use crate::base::scalars::is_dns_label;
use crate::engine::item::Item;
use crate::engine::variables::aws::REGION;
use crate::engine::variables::aws::eks::{ENDPOINT_ACCESS, EndpointAccess};
use crate::engine::variables::node::Proxy;
use crate::engine::variables::nutanix::ENDPOINT;

const METADATA_SERVICE: &str = "169.254.169.254";

/// The entries of `NO_PROXY`, without repeats.
pub(super) fn entries(item: &Item, proxy: &Proxy) -> Vec<String> {
    let cluster = &item.cluster;
    let endpoints = if item.since(2) {
        endpoints(item)
    } else {
        Vec::new()
    };
    let network = &cluster.builtin.network;
    let domain = network.service_domain.as_deref().unwrap_or_default();
    let domain = match domain.trim_start_matches('.') {
        "" => "cluster.local",
        domain => domain,
    };
    let (relative, absolute) = (format!(".svc.{domain}"), format!(".svc.{domain}."));

    let mut given = vec!["localhost", "127.0.0.1"];
    given.extend(network.pods.iter().map(String::as_str));
    given.extend(network.services.iter().map(String::as_str));
    given.extend([
        "kubernetes",
        "kubernetes.default",
        ".svc",
        &relative,
        &absolute,
    ]);
    given.extend(of_cloud(
        cluster.infrastructure.as_deref().unwrap_or_default(),
    ));
    given.extend(endpoints.iter().map(String::as_str));
    given.extend(proxy.additional_no.iter().map(|entry| entry.0.as_str()));

    let mut entries = Vec::new();
    for entry in given.into_iter().map(str::trim).filter(|e| !e.is_empty()) {
        entries.push(entry.to_owned());
        entries.extend(as_range(entry));
        entries.extend(
            as_networks(entry)
                .into_iter()
                .flatten()
                .map(|n| n.to_string()),
        );
    }
    entries.into_iter().unique().collect()
}

/// The names by which nodes may reach the API server.
pub(crate) fn endpoints(item: &Item) -> Vec<String> {
    let declared = &item.cluster.declared;
    let endpoint = item.get(&ENDPOINT);
    let host = endpoint.map(|e| &e.host).or(declared.host.as_ref());
    let virtual_ip = endpoint.and_then(|e| e.virtual_ip.as_ref()?.address());
    let mut names: Vec<_> = host
        .into_iter()
        .chain(virtual_ip)
        .map(|host| host.as_str().to_owned())
        .collect();

    let region = REGION
        .get(item)
        .map(|region| &region.0)
        .or(declared.aws_region.as_ref());
    let Some(region) = region.filter(|region| is_dns_label(region)) else {
        return names;
    };
    let domain = if region.starts_with("cn-") {
        "amazonaws.com.cn"
    } else {
        "amazonaws.com"
    };
    let is_private = item.get(&ENDPOINT_ACCESS).and_then(EndpointAccess::private);
    let is_private = is_private.unwrap_or(declared.has_private_endpoint);
    match item.cluster.infrastructure.as_deref() {
        // A network load balancer, and a classic one.
        Some("AWSClusterTemplate") => {
            names.extend([
                format!(".elb.{region}.{domain}"),
                format!(".{region}.elb.{domain}"),
            ]);
        }
        // A public endpoint may be out of reach without the proxy.
        _ if is_private => names.push(format!(".{region}.eks.{domain}")),
        _ => {}
    }
    names
}

fn of_cloud(infrastructure: &str) -> &'static [&'static str] {
    match infrastructure.trim_end_matches("Template") {
        "AWSCluster" | "AWSManagedCluster" => &[METADATA_SERVICE, ".elb.amazonaws.com"],
        "AzureCluster" | "AzureManagedCluster" | "AzureManagedControlPlane" => &[METADATA_SERVICE],
        "GCPCluster" => &[METADATA_SERVICE, "metadata", "metadata.google.internal"],
        _ => &[],
    }
}

/// A CIDR as `first-last`. Programs disagree on which of the two forms they read.
fn as_range(entry: &str) -> Option<String> {
    let network: IpNet = entry.parse().ok()?;
    Some(match (network.network(), network.broadcast()) {
        (first, last) if first == last => first.to_string(),
        (first, last) => format!("{first}-{last}"),
    })
}

/// The fewest CIDRs that cover `first-last` exactly.
fn as_networks(entry: &str) -> Option<IpSubnets> {
    let (first, last) = entry.split_once('-')?;
    match (first.trim().parse().ok()?, last.trim().parse().ok()?) {
        (IpAddr::V4(first), IpAddr::V4(last)) => Some(Ipv4Subnets::new(first, last, 0).into()),
        (IpAddr::V6(first), IpAddr::V6(last)) => Some(Ipv6Subnets::new(first, last, 0).into()),
        _ => None,
    }
}

//! What a node reaches without its proxy.

use std::net::IpAddr;

use ipnet::{IpNet, IpSubnets, Ipv4Subnets, Ipv6Subnets};
use itertools::Itertools;

use crate::engine::item::Cluster;
use crate::engine::variables::node::Proxy;

const METADATA_SERVICE: &str = "169.254.169.254";

/// The entries of `NO_PROXY`, without repeats.
pub(super) fn entries(cluster: &Cluster, proxy: &Proxy) -> Vec<String> {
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

//! Nutanix gives the control plane's address to nothing else, and its machines can claim it.

use std::net::Ipv4Addr;

use super::subnet;
use crate::analysis::preflight::question::{Answer, Check, Objection, Question};
use crate::analysis::preflight::site::{Id, Site};
use crate::base::finding::{Code, Owner};
use crate::clients::prism::Prism;
use crate::clients::prism::entities::{Ip, IpPool, ReservedIp, Subnet};

const CODE: Code = Code::error(
    "prism-endpoint",
    "The control plane endpoint or the virtual IP of a new Cluster is the gateway or the DHCP server \
     of one of its subnets, or lies in a subnet's IP pool and is not reserved. Nutanix could then give \
     the address to a VM, and the endpoint cannot be changed later.",
);

const RISKY: Code = Code::warning(
    "prism-endpoint-risky",
    "The virtual IP is outside every subnet of the control plane, so its machines may be unable to \
     announce it. For a Cluster that already runs, this warning also takes the place of the error \
     `prism-endpoint`.",
);

pub(super) const CHECK: Check = Check {
    noun: "endpoint",
    codes: &[&CODE, &RISKY],
    caren: Some("NutanixControlPlaneEndpoint"),
    needs: Some(&subnet::CHECK),
};

pub(super) fn questions(site: &Site) -> Vec<Question> {
    let Some(host) = site
        .nutanix
        .as_ref()
        .map(|spec| spec.at("controlPlaneEndpoint.host"))
    else {
        return Vec::new();
    };
    let virtual_ip = site.config("nutanix.controlPlaneEndpoint.virtualIP");
    let own_address = virtual_ip.at("configuration.address");
    let host_is_virtual = virtual_ip.value.is_object() && own_address.text().is_none();
    let code = if site.is_new { &CODE } else { &RISKY };
    let mut questions = Vec::new();
    for (field, is_virtual) in [(host, host_is_virtual), (own_address, true)] {
        let Some(ip) = field.text().and_then(|text| text.parse::<Ipv4Addr>().ok()) else {
            continue;
        };
        let subject = |words| CHECK.subject(words, &field.origin, &Owner::Cluster);
        let mut of_control_plane = Vec::new();
        for (group, on, subnet) in site.subnets() {
            let (on, id) = (on.clone(), subnet.id.clone());
            if group.owner == Owner::ControlPlane {
                of_control_plane.push((on.clone(), id.clone()));
            }
            let subject = subject(format!("the address {ip} in {}", subnet::words(&on, &id)));
            questions.push(subject.asking(move |prism| async move {
                check_free(&prism, &subnet::needed(&prism, &on, &id).await?, ip, code).await
            }));
        }
        if is_virtual && !of_control_plane.is_empty() {
            let names: Vec<_> = of_control_plane
                .iter()
                .map(|(_, id)| id.to_string())
                .collect();
            let subject = subject(format!(
                "the virtual IP {ip} on the subnet {}",
                names.join(" or ")
            ));
            questions.push(subject.asking(move |prism| async move {
                check_inside(&prism, &of_control_plane, ip).await
            }));
        }
    }
    questions
}

async fn check_free(prism: &Prism, subnet: &Subnet, ip: Ipv4Addr, code: &'static Code) -> Answer {
    let is = |other: &Ip| other.parsed() == Some(ip);
    let holds = |pool: &IpPool| {
        let ends = pool.start_ip.parsed().zip(pool.end_ip.parsed());
        ends.is_some_and(|(start, end)| (start..=end).contains(&ip))
    };
    let fault = |role, help: &str| {
        let message = format!("{ip} is {role} of the subnet {:?}", subnet.name);
        Err(Objection::fault(code, message).help(help.to_owned()))
    };
    for config in subnet.ip_config.iter().map(|config| &config.ipv4) {
        if is(&config.default_gateway_ip) {
            return fault("the gateway", "choose an address that nothing else has");
        } else if is(&config.dhcp_server_address) {
            return fault("the DHCP server", "choose an address that nothing else has");
        } else if config.pool_list.iter().any(holds) {
            let reserved = prism.belonging_to::<ReservedIp>(&subnet.ext_id).await?;
            if !reserved
                .iter()
                .any(|other| other.ipv4_address.parse() == Ok(ip))
            {
                let help = "reserve the address in Prism Central, or choose one outside the pool";
                return fault("not reserved, and lies in the IP pool", help);
            }
        }
    }
    Ok(())
}

async fn check_inside(prism: &Prism, subnets: &[(Id, Id)], ip: Ipv4Addr) -> Answer {
    for (on, id) in subnets {
        let ranges: Vec<_> = subnet::needed(prism, on, id).await?.ranges().collect();
        if ranges.is_empty() || ranges.iter().any(|range| range.contains(&ip)) {
            return Ok(());
        }
    }
    let message = format!("the virtual IP {ip} is outside every subnet of the control plane");
    Err(Objection::fault(&RISKY, message))
}

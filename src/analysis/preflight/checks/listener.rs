//! Nothing answers at the endpoint of a Cluster that has no machines yet.

use crate::analysis::preflight::question::{Answer, Check, Objection, Subject};
use crate::analysis::preflight::site::Site;
use crate::base::finding::{Code, Owner};
use crate::clients::fence::{Address, Fence};

const CODE: Code = Code::warning(
    "endpoint-in-use",
    "Something already accepts TCP connections at the control plane endpoint of a new Cluster. That \
     is expected if the endpoint is a load balancer, or if the Cluster runs already and \
     `--previous` was not given. Otherwise, another machine has the address.",
);

pub(crate) const CHECK: Check = Check {
    noun: "endpoint probe",
    codes: &[&CODE],
    caren: Some("NutanixControlPlaneEndpoint"),
    needs: None,
};

pub(crate) fn question(site: &Site) -> Option<(Subject, Address)> {
    let endpoint = site
        .nutanix
        .as_ref()
        .filter(|_| site.is_new)?
        .at("controlPlaneEndpoint");
    let (host, port) = (endpoint.at("host"), endpoint.value["port"].as_u64()?);
    let address = Address::new(host.text()?, port.try_into().ok()?)?;
    let words = format!("a connection to {address}");
    Some((CHECK.subject(words, &host.origin, &Owner::Cluster), address))
}

pub(crate) async fn check(fence: &Fence, address: &Address) -> Answer {
    if fence.is_listening(address).await {
        let message = format!("something already accepts connections at {address}");
        return Err(Objection::fault(&CODE, message));
    }
    Ok(())
}

use crate::base::finding::{Code, Finding};
use crate::engine::rules::{Rule, Topology};
use crate::engine::template::Target;
use crate::engine::variables::addons::{NUTANIX_CCM, NutanixCcm};
use crate::engine::variables::nutanix::ENDPOINT;

const CODE: Code = Code::error(
    "virtual-ip-address-missing",
    "The endpoint is a DNS name, and its `virtualIP` gives no address. The CCM must be told that \
     address, or it may mistake the virtual IP for the address of the node that holds it.",
)
.since(2);

pub(super) const RULE: Rule = Rule { code: &CODE, check };

fn check(topology: &Topology, findings: &mut Vec<Finding>) {
    for (item, _) in topology.templates(&Target::NUTANIX_CLUSTER) {
        let has_ccm = item.get(&NUTANIX_CCM).is_some_and(NutanixCcm::is_installed);
        if let Some(endpoint) = item
            .get(&ENDPOINT)
            .filter(|e| has_ccm && e.host.ip().is_none())
            && endpoint
                .virtual_ip
                .as_ref()
                .is_some_and(|own| own.address().is_none())
        {
            let message = "needs configuration.address, since the host is a DNS name";
            findings.push(CODE.of_field(item.place(&ENDPOINT.definition, "virtualIP"), message));
        }
    }
}

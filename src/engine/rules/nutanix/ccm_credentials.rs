use crate::base::finding::{Code, Finding, Place};
use crate::engine::rules::{Rule, Topology};
use crate::engine::template::Target;
use crate::engine::variables::addons::NUTANIX_CCM;

const CODE: Code = Code::error(
    "ccm-credentials",
    "`addons.ccm` names no Secret. topopatch does not fall back to the account that creates and \
     deletes machines, because the Secret is copied into the workload cluster.",
);

pub(super) const RULE: Rule = Rule { code: &CODE, check };

fn check(topology: &Topology, findings: &mut Vec<Finding>) {
    for (item, _) in topology.templates(&Target::NUTANIX_CLUSTER) {
        let ccm = item.get(&NUTANIX_CCM);
        if ccm.is_some_and(|ccm| ccm.is_installed() && ccm.credentials.is_none()) {
            findings.push(not_named(item.place(&NUTANIX_CCM.definition, "")));
        }
    }
}

/// `place` is that of `addons.ccm`.
pub(crate) fn not_named(place: Place) -> Finding {
    CODE.of_field(place, "must have credentials.secretRef.name")
        .help(
            "name a Secret with a read-only account, because the Secret is copied to kube-system \
             in the workload cluster",
        )
}

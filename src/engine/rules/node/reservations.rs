use super::{about, kubelets};
use crate::base::finding::{Code, Finding};
use crate::engine::rules::{Rule, Topology};

const CODE: Code = Code::error(
    "kubelet-reservations-conflict",
    "`automaticReservations` is set together with `systemReserved`, `kubeReserved` or \
     `evictionHard`.",
);

pub(super) const RULE: Rule = Rule { code: &CODE, check };

fn check(topology: &Topology, findings: &mut Vec<Finding>) {
    for (item, kubelet) in kubelets(topology).filter(|(_, k)| k.automatic_reservations.is_some()) {
        let sizes = [
            (
                "systemReserved",
                kubelet.system_reserved.as_ref().map(|map| map.0.len()),
            ),
            (
                "kubeReserved",
                kubelet.kube_reserved.as_ref().map(|map| map.0.len()),
            ),
            (
                "evictionHard",
                kubelet.eviction_hard.as_ref().map(|map| map.0.len()),
            ),
        ];
        for (field, _) in sizes.into_iter().filter(|(_, size)| *size > Some(0)) {
            let finding = about(
                &CODE,
                item,
                field,
                "cannot be set with automaticReservations",
            );
            findings.push(finding.help("remove one of the two"));
        }
    }
}

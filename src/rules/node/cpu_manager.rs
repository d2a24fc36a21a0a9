use super::{about, kubelets};
use crate::finding::{Code, Finding};
use crate::rules::{Rule, Topology};
use crate::variables::kubelet::CpuManagerPolicy;

const CODE: Code = Code::error(
    "kubelet-cpu-not-reserved",
    "`cpuManagerPolicy` is `static`, and neither `systemReserved` nor `kubeReserved` has `cpu`. \
     The kubelet would not start.",
);

pub(super) const RULE: Rule = Rule { code: &CODE, check };

fn check(topology: &Topology, findings: &mut Vec<Finding>) {
    for (item, kubelet) in kubelets(topology) {
        let mut reserved = kubelet.system_reserved.iter().chain(&kubelet.kube_reserved);
        // Automatic reservations always hold `cpu`, and exclude the other two.
        if matches!(kubelet.cpu_manager_policy, Some(CpuManagerPolicy::Static))
            && kubelet.automatic_reservations.is_none()
            && !reserved.any(|resources| resources.0.contains_key("cpu"))
        {
            let finding = about(&CODE, item, "cpuManagerPolicy", "static needs reserved CPU");
            findings.push(finding.help("set cpu in systemReserved or kubeReserved"));
        }
    }
}

use super::{about, kubelets};
use crate::finding::{Code, Finding};
use crate::item::Item;
use crate::rules::{Rule, Topology};
use crate::template::Target;
use crate::variables::kubelet::{CpuManagerPolicy, Kubelet};

const CODE: Code = Code::error(
    "kubelet-cpu-not-reserved",
    "`cpuManagerPolicy` is `static`, and no `cpu` is reserved by `systemReserved`, `kubeReserved`, \
     `automaticReservations` or an EKS image. The kubelet would not start.",
);

pub(super) const RULE: Rule = Rule { code: &CODE, check };

fn check(topology: &Topology, findings: &mut Vec<Finding>) {
    for (item, kubelet) in kubelets(topology) {
        if matches!(kubelet.cpu_manager_policy, Some(CpuManagerPolicy::Static))
            && !reserves_cpu(item, kubelet)
        {
            let finding = about(&CODE, item, "cpuManagerPolicy", "static needs reserved CPU");
            findings.push(finding.help("set cpu in systemReserved or kubeReserved"));
        }
    }
}

fn reserves_cpu(item: &Item, kubelet: &Kubelet) -> bool {
    let mut reserved = kubelet.system_reserved.iter().chain(&kubelet.kube_reserved);
    // The EKS images reserve CPU themselves, but an EKSConfig's flag replaces their whole map.
    let has_flag = kubelet.kube_reserved.iter().any(|map| !map.0.is_empty());
    reserved.any(|resources| resources.0.contains_key("cpu"))
        || kubelet.automatic_reservations.is_some()
        || Target::NODEADM.matches(&item.r#type)
        || (Target::EKS_CONFIG.matches(&item.r#type) && !has_flag)
}

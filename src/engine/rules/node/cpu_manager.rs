use super::{about, kubelets};
use crate::base::finding::{Code, Finding, Wording};
use crate::base::scalars::Quantity;
use crate::engine::item::Item;
use crate::engine::rules::{Rule, Topology};
use crate::engine::template::Target;
use crate::engine::variables::kubelet::{CpuManagerPolicy, Kubelet, Reserved};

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
            let finding = about(
                &CODE,
                item,
                "cpuManagerPolicy",
                "the policy static needs reserved CPU",
            )
            .worded(Wording::Sentence);
            findings.push(finding.help("set cpu above 0 in systemReserved or kubeReserved"));
        }
    }
}

fn reserves_cpu(item: &Item, kubelet: &Kubelet) -> bool {
    let cpu = |reserved: Option<&Reserved>| reserved?.0.get("cpu").copied();
    let system = cpu(kubelet.system_reserved.as_ref());
    let kube = cpu(kubelet.kube_reserved.as_ref());
    // The EKS images reserve CPU themselves, but an EKSConfig's flag replaces their whole map.
    let has_flag = kubelet.kube_reserved.iter().any(|map| !map.0.is_empty());
    system.into_iter().chain(kube).any(Quantity::is_positive)
        || kubelet.automatic_reservations.is_some()
        || (Target::NODEADM.matches(&item.r#type) && kube.is_none())
        || (Target::EKS_CONFIG.matches(&item.r#type) && !has_flag)
}

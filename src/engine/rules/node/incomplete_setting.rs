use super::{Report, about, kubelets};
use crate::base::finding::{Code, FieldPath, Finding};
use crate::engine::item::Item;
use crate::engine::rules::{Rule, Topology};
use crate::engine::template::Target;
use crate::engine::variables::kubelet::{Enforcement, Kubelet, MemoryManagerPolicy, Reserved};

const CODE: Code = Code::warning(
    "kubelet-incomplete-setting",
    "A setting in `kubeletConfiguration` needs another that the variable does not give. The \
     kubelet starts only if the class or the node image sets it.",
);

pub(super) const RULE: Rule = Rule { code: &CODE, check };

/// The kubelet's own thresholds for deleting images.
const DEFAULT_LOW: u8 = 80;
const DEFAULT_HIGH: u8 = 85;

fn check(topology: &Topology, findings: &mut Vec<Finding>) {
    for (item, kubelet) in kubelets(topology) {
        let needs: Report = &mut |field, other| {
            let message = format!("needs {other}, or the kubelet does not start");
            let finding = about(&CODE, item, field, &message);
            findings.push(finding.help("set it, unless the class or the node image does"));
        };
        soft_eviction(kubelet, needs);
        enforcement(item, kubelet, needs);
        image_thresholds(kubelet, needs);
        if matches!(
            kubelet.memory_manager_policy,
            Some(MemoryManagerPolicy::Static)
        ) {
            needs(
                "memoryManagerPolicy".into(),
                "reservedMemory in the class's kubelet settings",
            );
        }
        let critical = kubelet.shutdown_grace_period_critical_pods;
        if kubelet.shutdown_grace_period.is_none()
            && critical.is_some_and(|period| period.nanoseconds() > 0)
        {
            needs(
                "shutdownGracePeriodCriticalPods".into(),
                "a shutdownGracePeriod at least as long",
            );
        }
    }
}

fn soft_eviction(kubelet: &Kubelet, needs: Report) {
    let periods = kubelet.eviction_soft_grace_period.as_ref();
    for (signal, threshold) in kubelet.eviction_soft.iter().flat_map(|map| &map.0) {
        // The kubelet drops these two before it looks for a grace period.
        let is_off = matches!(threshold.as_str(), "0%" | "100%");
        if !is_off && !periods.is_some_and(|periods| periods.0.contains_key(signal)) {
            needs(
                FieldPath::from("evictionSoft").key(signal),
                "an entry in evictionSoftGracePeriod",
            );
        }
    }
}

fn enforcement(item: &Item, kubelet: &Kubelet, needs: Report) {
    let is_set = |reserved: Option<&Reserved>| reserved.is_some_and(|map| !map.0.is_empty());
    let has_system = is_set(kubelet.system_reserved.as_ref());
    // The EKS images work out their own.
    let has_kube = is_set(kubelet.kube_reserved.as_ref())
        || kubelet.automatic_reservations.is_some()
        || Target::NODEADM.matches(&item.r#type)
        || Target::EKS_CONFIG.matches(&item.r#type);
    for (index, enforced) in kubelet.enforce_node_allocatable.iter().enumerate() {
        let missing = match enforced {
            Enforcement::SystemReserved | Enforcement::SystemReservedCompressible
                if !has_system =>
            {
                "systemReserved"
            }
            Enforcement::KubeReserved | Enforcement::KubeReservedCompressible if !has_kube => {
                "kubeReserved"
            }
            _ => continue,
        };
        needs(
            FieldPath::from("enforceNodeAllocatable").index(index),
            missing,
        );
    }
}

/// A high threshold of 0 and a low one of 100 are errors, which no other setting mends.
fn image_thresholds(kubelet: &Kubelet, needs: Report) {
    match (
        kubelet.image_gc_low_threshold_percent,
        kubelet.image_gc_high_threshold_percent,
    ) {
        (None, Some(1..=DEFAULT_LOW)) => needs(
            "imageGCHighThresholdPercent".into(),
            &format!("an imageGCLowThresholdPercent below it (the default is {DEFAULT_LOW})"),
        ),
        (Some(DEFAULT_HIGH..100), None) => needs(
            "imageGCLowThresholdPercent".into(),
            &format!("an imageGCHighThresholdPercent above it (the default is {DEFAULT_HIGH})"),
        ),
        _ => {}
    }
}

use super::{Report, about, kubelets};
use crate::base::finding::{Code, FieldPath, Finding};
use crate::base::scalars::{Duration, SECOND};
use crate::engine::item::Item;
use crate::engine::rules::{Rule, Topology};
use crate::engine::variables::kubelet::{Enforcement, Kubelet};

const CODE: Code = Code::error(
    "kubelet-impossible-value",
    "`kubeletConfiguration` has a value that stops the kubelet from starting, whatever the class \
     sets. Such values are a negative reservation or grace period, a shutdown period below one \
     second or shorter than the period for critical Pods, image garbage collection thresholds \
     whose low value cannot be below the high one, and `-compressible` enforcement before \
     Kubernetes 1.32.",
);

pub(super) const RULE: Rule = Rule { code: &CODE, check };

fn check(topology: &Topology, findings: &mut Vec<Finding>) {
    for (item, kubelet) in kubelets(topology) {
        let report: Report =
            &mut |field, message| findings.push(about(&CODE, item, field, message));
        signs(kubelet, report);
        shutdown(kubelet, report);
        image_thresholds(kubelet, report);
        enforcement(item, kubelet, report);
    }
}

fn signs(kubelet: &Kubelet, report: Report) {
    let mut negative =
        |field: &str, key: &str| report(FieldPath::from(field).key(key), "must not be negative");
    for (field, reserved) in [
        ("kubeReserved", &kubelet.kube_reserved),
        ("systemReserved", &kubelet.system_reserved),
    ] {
        for (resource, amount) in reserved.iter().flat_map(|map| &map.0) {
            if amount.is_negative() {
                negative(field, resource);
            }
        }
    }
    for (signal, period) in kubelet
        .eviction_soft_grace_period
        .iter()
        .flat_map(|map| &map.0)
    {
        if period.nanoseconds() < 0 {
            negative("evictionSoftGracePeriod", signal);
        }
    }
}

fn shutdown(kubelet: &Kubelet, report: Report) {
    const CRITICAL: &str = "shutdownGracePeriodCriticalPods";
    let total = kubelet.shutdown_grace_period.map(Duration::nanoseconds);
    let critical = kubelet
        .shutdown_grace_period_critical_pods
        .map(Duration::nanoseconds);
    for (field, period) in [("shutdownGracePeriod", total), (CRITICAL, critical)] {
        if period.is_some_and(|period| period != 0 && period < SECOND) {
            report(field.into(), "must be 0s or at least 1s");
        }
    }
    if total.is_some() && critical > total {
        report(
            CRITICAL.into(),
            "must not be longer than shutdownGracePeriod",
        );
    }
}

fn image_thresholds(kubelet: &Kubelet, report: Report) {
    let high = kubelet.image_gc_high_threshold_percent;
    let low = kubelet.image_gc_low_threshold_percent;
    if high.is_some_and(|high| high <= low.unwrap_or(0)) {
        report(
            "imageGCHighThresholdPercent".into(),
            "must be above imageGCLowThresholdPercent",
        );
    } else if low == Some(100) {
        report(
            "imageGCLowThresholdPercent".into(),
            "must be below imageGCHighThresholdPercent",
        );
    }
}

fn enforcement(item: &Item, kubelet: &Kubelet, report: Report) {
    for (index, enforced) in kubelet.enforce_node_allocatable.iter().enumerate() {
        if matches!(
            enforced,
            Enforcement::KubeReservedCompressible | Enforcement::SystemReservedCompressible
        ) && let Ok(version) = item.version()
            && !version.at_least(1, 32)
        {
            let message = format!("needs Kubernetes 1.32 or later, but these nodes get {version}");
            report(
                FieldPath::from("enforceNodeAllocatable").index(index),
                &message,
            );
        }
    }
}

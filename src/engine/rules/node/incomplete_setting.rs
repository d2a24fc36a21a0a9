use serde_json::Value;

use super::about;
use crate::base::finding::{Code, FieldPath, Finding};
use crate::base::json;
use crate::engine::generators::node::kubelet_configuration::PATCH;
use crate::engine::generators::node::kubelet_flags;
use crate::engine::item::Item;
use crate::engine::rules::{Rule, Topology, files, kubelet_flag, mentions};
use crate::engine::template::Target;
use crate::engine::variables::kubelet::{
    Enforcement, KUBELET, Kubelet, MemoryManagerPolicy, Reserved,
};

const CODE: Code = Code::error(
    "kubelet-incomplete-setting",
    "A setting in `kubeletConfiguration` depends on a second setting that neither the variable \
     nor the class provides. The kubelet would not start.",
)
.since(2);

pub(super) const RULE: Rule = Rule { code: &CODE, check };

/// The kubelet's own thresholds for deleting images.
const DEFAULT_LOW: u8 = 80;
const DEFAULT_HIGH: u8 = 85;

/// A callback that takes a field, the setting that the field needs, and a description of that
/// setting.
type Needs<'a> = &'a mut dyn FnMut(FieldPath, &str, &str);

fn check(topology: &Topology, findings: &mut Vec<Finding>) {
    for (item, spec) in topology.nodes() {
        let Some(kubelet) = item.get(&KUBELET) else {
            continue;
        };
        let needs: Needs = &mut |field, setting, words| {
            if !topology.facts.partial && !may_be_set_by_class(item, spec, setting) {
                let message = format!("needs {words}, or the kubelet does not start");
                findings.push(about(&CODE, item, field, &message));
            }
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
                "reservedMemory",
                "reservedMemory in the class's kubelet settings",
            );
        }
        let critical = kubelet.shutdown_grace_period_critical_pods;
        if kubelet.shutdown_grace_period.is_none()
            && critical.is_some_and(|period| period.nanoseconds() > 0)
        {
            needs(
                "shutdownGracePeriodCriticalPods".into(),
                "shutdownGracePeriod",
                "a shutdownGracePeriod at least as long",
            );
        }
    }
}

/// `needed` is a setting, or `setting/key` for an entry of a map. A file whose content is not
/// visible may set anything.
fn may_be_set_by_class(item: &Item, spec: &Value, needed: &str) -> bool {
    let (setting, entry) = needed.split_once('/').unwrap_or((needed, ""));
    let sets_it = |file: &Value| {
        let path = json::text(&file["path"]);
        let is_plain = file["contentFrom"].is_null() && file["encoding"].is_null();
        path.contains("kubelet") && !path.ends_with(PATCH) && (!is_plain || mentions(file, setting))
    };
    let flag = if setting == "reservedMemory" {
        Some("reserved-memory")
    } else {
        kubelet_flags::name(setting)
    };
    let flag = flag.and_then(|flag| kubelet_flag(item, spec, flag));
    let of_nodeadm = spec["kubelet"]["config"].get(setting).map(Value::to_string);
    files(spec).iter().any(sets_it)
        || flag
            .into_iter()
            .chain(of_nodeadm)
            .any(|value| value.contains(entry))
}

fn soft_eviction(kubelet: &Kubelet, needs: Needs) {
    let periods = kubelet.eviction_soft_grace_period.as_ref();
    for (signal, threshold) in kubelet.eviction_soft.iter().flat_map(|map| &map.0) {
        // The kubelet drops these two before it looks for a grace period.
        let is_off = matches!(threshold.as_str(), "0%" | "100%");
        if !is_off && !periods.is_some_and(|periods| periods.0.contains_key(signal)) {
            needs(
                FieldPath::from("evictionSoft").key(signal),
                &format!("evictionSoftGracePeriod/{signal}"),
                "an entry in evictionSoftGracePeriod",
            );
        }
    }
}

fn enforcement(item: &Item, kubelet: &Kubelet, needs: Needs) {
    let is_set = |reserved: Option<&Reserved>| reserved.is_some_and(|map| !map.0.is_empty());
    let has_system = is_set(kubelet.system_reserved.as_ref());
    // The EKS images calculate their own reservations.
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
            missing,
        );
    }
}

/// A high threshold of 0 and a low one of 100 are errors, which no other setting can fix.
fn image_thresholds(kubelet: &Kubelet, needs: Needs) {
    match (
        kubelet.image_gc_low_threshold_percent,
        kubelet.image_gc_high_threshold_percent,
    ) {
        (None, Some(1..=DEFAULT_LOW)) => needs(
            "imageGCHighThresholdPercent".into(),
            "imageGCLowThresholdPercent",
            &format!("an imageGCLowThresholdPercent below it (the default is {DEFAULT_LOW})"),
        ),
        (Some(DEFAULT_HIGH..100), None) => needs(
            "imageGCLowThresholdPercent".into(),
            "imageGCHighThresholdPercent",
            &format!("an imageGCHighThresholdPercent above it (the default is {DEFAULT_HIGH})"),
        ),
        _ => {}
    }
}

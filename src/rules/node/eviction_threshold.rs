use super::{about, kubelets};
use crate::finding::{Code, FieldPath, Finding};
use crate::rules::{Rule, Topology};

const CODE: Code = Code::error(
    "kubelet-eviction-threshold",
    "A threshold in `evictionHard` or `evictionSoft` is not a decimal number with an optional \
     `%`, `Ki`, `Mi`, `Gi` or `Ti`.",
);

pub(super) const RULE: Rule = Rule { code: &CODE, check };

fn check(topology: &Topology, findings: &mut Vec<Finding>) {
    for (item, kubelet) in kubelets(topology) {
        for (field, signals) in [
            ("evictionHard", &kubelet.eviction_hard),
            ("evictionSoft", &kubelet.eviction_soft),
        ] {
            for (signal, threshold) in signals.iter().flat_map(|signals| &signals.0) {
                if !is_threshold(threshold.as_str()) {
                    let message = "must be a percentage such as 10% or a size such as 500Mi";
                    findings.push(about(
                        &CODE,
                        item,
                        FieldPath::from(field).key(signal),
                        message,
                    ));
                }
            }
        }
    }
}

fn is_threshold(text: &str) -> bool {
    let mut units = ["%", "Ki", "Mi", "Gi", "Ti"].into_iter();
    let number = units
        .find_map(|unit| text.strip_suffix(unit))
        .unwrap_or(text);
    let is_digits = |part: &str| !part.is_empty() && part.bytes().all(|b| b.is_ascii_digit());
    number.splitn(2, '.').all(is_digits)
}

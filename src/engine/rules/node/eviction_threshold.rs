use super::{about, kubelets};
use crate::base::finding::{Code, FieldPath, Finding};
use crate::engine::rules::{Rule, Topology};

const CODE: Code = Code::error(
    "kubelet-eviction-threshold",
    "A threshold in `evictionHard` or `evictionSoft` is not a decimal number with an optional \
     `%`, `Ki`, `Mi`, `Gi` or `Ti`, or is a percentage above 100 or a size of 0.",
);

pub(super) const RULE: Rule = Rule { code: &CODE, check };

fn check(topology: &Topology, findings: &mut Vec<Finding>) {
    for (item, kubelet) in kubelets(topology) {
        for (field, signals) in [
            ("evictionHard", &kubelet.eviction_hard),
            ("evictionSoft", &kubelet.eviction_soft),
        ] {
            for (signal, threshold) in signals.iter().flat_map(|signals| &signals.0) {
                if let Some(message) = fault(threshold.as_str()) {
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

fn fault(text: &str) -> Option<&'static str> {
    let mut units = ["%", "Ki", "Mi", "Gi", "Ti"].into_iter();
    let number = units
        .find_map(|unit| text.strip_suffix(unit))
        .unwrap_or(text);
    let is_digits = |part: &str| !part.is_empty() && part.bytes().all(|b| b.is_ascii_digit());
    let amount = number.parse::<f64>().ok();
    match amount.filter(|_| number.splitn(2, '.').all(is_digits)) {
        None => Some("must be a percentage such as 10% or a size such as 500Mi"),
        Some(amount) if text.ends_with('%') => (amount > 100.0).then_some("must be at most 100%"),
        Some(amount) => (amount <= 0.0).then_some("must be above 0, or 0% to turn the signal off"),
    }
}

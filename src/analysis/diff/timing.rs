//! Rollouts that replace only some of a part's machines.

use super::verdict::{Part, Trigger, Verdict};
use crate::base::diff::Difference;

pub(super) fn trigger(difference: &Difference) -> Trigger {
    match difference.keys()[..] {
        ["spec", "kubeadmConfigSpec", "initConfiguration", ..] => Trigger::InitConfiguration,
        ["spec", "kubeadmConfigSpec", "joinConfiguration", ..] => Trigger::JoinConfiguration,
        [.., "certificatesExpiryDays"] => Trigger::CertificateExpiry,
        ["spec", "rollout", "after"] | ["spec", "rolloutAfter"] => Trigger::RolloutAfter,
        ["spec", "version"] | ["spec", "template", "spec", "version"] => Trigger::Version,
        _ => Trigger::Other,
    }
}

pub(super) fn is_about_init(part: &Part) -> bool {
    rolls_only_for(part, Trigger::InitConfiguration)
}

/// Corrects the number of machines that a rollout replaces, and adds the reason.
pub(super) fn qualify(part: &mut Part) {
    if !part.verdict.rolls() {
        return;
    }
    let mut reasons = Vec::new();
    if is_about_init(part) {
        part.machines = Some(part.machines.map_or(1, |count| count.min(1)));
        reasons.push(
            "only the machine that ran `kubeadm init` is replaced, if that machine still exists",
        );
    } else if rolls_only_for(part, Trigger::JoinConfiguration) {
        reasons.push(
            "if the machine that ran `kubeadm init` still exists, that machine is not replaced",
        );
    } else if rolls_only_for(part, Trigger::CertificateExpiry) {
        part.machines = None;
        reasons.push(
            "only the machines whose certificates expire within certificatesExpiryDays are \
             replaced",
        );
    } else if rolls_only_for(part, Trigger::RolloutAfter) {
        reasons.push(
            "once the rollout's `after` time has passed, the machines created before that time \
             are replaced",
        );
    }
    if part.verdict == Verdict::ProviderDecides {
        reasons.push("Cluster API updates a MachinePool in place, and its provider may then replace instances");
    }
    part.reasons.extend(reasons.into_iter().map(str::to_owned));
}

pub(super) fn rolls_only_for(part: &Part, trigger: Trigger) -> bool {
    let mut rolling = part.changes.iter().filter(|c| c.effect.rolls()).peekable();
    rolling.peek().is_some() && rolling.all(|change| change.trigger == trigger)
}

//! Rules for a node's operating system and kubelet, under any bootstrap provider.

mod cpu_manager;
mod eviction_threshold;
pub(super) mod fixed_in_v2;
mod impossible_value;
mod incomplete_setting;
mod login;
mod proxy_address;
mod pull_limit;
mod registry_scheme;
mod reservations;
mod reserved_cgroup;
mod serving_certificates;

use super::{Rule, Topology};
use crate::base::finding::{Code, FieldPath, Finding};
use crate::engine::item::Item;
use crate::engine::variables::kubelet::{KUBELET, Kubelet};

pub(crate) const RULES: &[Rule] = &[
    cpu_manager::RULE,
    eviction_threshold::RULE,
    fixed_in_v2::RULE,
    impossible_value::RULE,
    incomplete_setting::RULE,
    login::RULE,
    login::PASSWORD_RULE,
    proxy_address::RULE,
    pull_limit::RULE,
    registry_scheme::RULE,
    reservations::RULE,
    reserved_cgroup::RULE,
    serving_certificates::RULE,
];

/// A callback that takes a field of `kubeletConfiguration` and a rule's message about it.
type Report<'a> = &'a mut dyn FnMut(FieldPath, &str);

/// Each kind of node that has a `kubeletConfiguration`, together with that configuration.
fn kubelets<'a>(topology: &Topology<'a>) -> impl Iterator<Item = (&'a Item, &'a Kubelet)> {
    topology
        .nodes()
        .filter_map(|(item, _)| Some((item, item.get(&KUBELET)?)))
}

/// A finding about `field` of the `kubeletConfiguration` that `item` gets.
fn about(code: &'static Code, item: &Item, field: impl Into<FieldPath>, message: &str) -> Finding {
    let place = item.place(&KUBELET.definition, field);
    code.of_field(place, message).affecting(&item.owner)
}

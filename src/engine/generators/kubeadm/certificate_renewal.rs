use crate::base::finding::Finding;
use crate::engine::generators::{Generator, Runs};
use crate::engine::item::Item;
use crate::engine::template::{Node, Target, Template};
use crate::engine::variables::control_plane::AUTO_RENEW_CERTIFICATES;

pub(crate) const GENERATOR: Generator = Generator {
    name: "certificate-renewal",
    description: "Sets `daysBeforeExpiry`: control plane machines are replaced that many days \
        before their certificates expire. A value of 0 removes the class's setting. If the \
        variable is not set, the class's setting is kept.",
    runs: Runs::WhenSet,
    reads: &[AUTO_RENEW_CERTIFICATES.definition],
    targets: &[Target::KUBEADM_CONTROL_PLANE],
    apply,
};

fn apply(item: &Item, template: &mut Template) -> Result<(), Finding> {
    let field = if Node::of(template).is_v1beta1() {
        "rolloutBefore.certificatesExpiryDays"
    } else {
        "rollout.before.certificatesExpiryDays"
    };
    let renewal = item.get(&AUTO_RENEW_CERTIFICATES);
    match renewal.map(|renewal| renewal.days_before_expiry.0) {
        Some(0) => template.remove(field),
        days => template.set(field, days)?,
    }
    Ok(())
}

use crate::base::finding::Finding;
use crate::engine::generators::{Generator, Runs};
use crate::engine::item::Item;
use crate::engine::template::{Target, Template};
use crate::engine::variables::aws::LOAD_BALANCER;

pub(super) const GENERATOR: Generator = Generator {
    name: "load-balancer",
    description: "Sets `controlPlaneLoadBalancer.scheme` and keeps the class's other load \
                  balancer settings.",
    runs: Runs::WhenSet,
    reads: &[LOAD_BALANCER.definition],
    targets: &[Target::AWS_CLUSTER],
    apply,
};

fn apply(item: &Item, template: &mut Template) -> Result<(), Finding> {
    let scheme = item.get(&LOAD_BALANCER).map(|balancer| &balancer.scheme);
    template.set("controlPlaneLoadBalancer.scheme", scheme)
}

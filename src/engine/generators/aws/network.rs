use serde_json::json;

use crate::base::finding::Finding;
use crate::engine::generators::{Generator, Runs};
use crate::engine::item::Item;
use crate::engine::template::{Target, Template};
use crate::engine::variables::aws::NETWORK;

pub(super) const AWS: Generator = Generator {
    name: "network",
    description: "Sets `network.vpc.id` and keeps the class's other VPC settings. The given \
        subnets replace `network.subnets`. Each has only an `id`, because the AWS provider \
        discovers the rest. An empty ID is treated as unset.",
    runs: Runs::WhenSet,
    reads: &[NETWORK.aws.definition],
    targets: &[Target::AWS_CLUSTER],
    apply,
};

pub(super) const EKS: Generator = Generator {
    reads: &[NETWORK.eks.definition],
    targets: &[Target::EKS_CONTROL_PLANE],
    ..AWS
};

fn apply(item: &Item, template: &mut Template) -> Result<(), Finding> {
    let Some(network) = NETWORK.get(item) else {
        return Ok(());
    };
    let vpc = network.vpc.as_ref().and_then(|vpc| vpc.id.given());
    template.set("network.vpc.id", vpc)?;

    let ids = network
        .subnets
        .iter()
        .filter_map(|subnet| subnet.id.given());
    let subnets: Vec<_> = ids.map(|id| json!({"id": id})).collect();
    if !subnets.is_empty() {
        template.set("network.subnets", subnets)?;
    }
    Ok(())
}

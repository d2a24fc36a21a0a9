use crate::base::finding::Finding;
use crate::engine::generators::{Generator, Runs};
use crate::engine::item::Item;
use crate::engine::template::{Target, Template};
use crate::engine::variables::aws::REGION;

pub(super) const AWS: Generator = Generator {
    name: "region",
    description: "Sets `region`.",
    runs: Runs::WhenSet,
    reads: &[REGION.aws.definition],
    targets: &[Target::AWS_CLUSTER],
    apply,
};

pub(super) const EKS: Generator = Generator {
    reads: &[REGION.eks.definition],
    targets: &[Target::EKS_CONTROL_PLANE],
    ..AWS
};

fn apply(item: &Item, template: &mut Template) -> Result<(), Finding> {
    template.set("region", REGION.get(item))
}

use crate::base::finding::Finding;
use crate::engine::generators::{Generator, Runs};
use crate::engine::item::Item;
use crate::engine::template::{Target, Template};
use crate::engine::variables::aws::PLACEMENT_GROUP;

pub(super) const AWS: Generator = Generator {
    name: "placement-group",
    description: "Sets `placementGroupName`.",
    runs: Runs::WhenSet,
    reads: &[PLACEMENT_GROUP.aws.definition],
    targets: &[Target::AWS_MACHINE],
    apply,
};

pub(super) const EKS: Generator = Generator {
    reads: &[PLACEMENT_GROUP.eks.definition],
    ..AWS
};

fn apply(item: &Item, template: &mut Template) -> Result<(), Finding> {
    let name = PLACEMENT_GROUP.get(item).map(|group| &group.name);
    template.set("placementGroupName", name)
}

use crate::base::finding::Finding;
use crate::engine::generators::{Generator, Runs};
use crate::engine::item::Item;
use crate::engine::template::{Target, Template};
use crate::engine::variables::aws::MACHINE_TAGS;

pub(super) const AWS: Generator = Generator {
    name: "machine-tags",
    description: "Merges the tags for control plane or worker machines into `additionalTags`. \
        They take precedence over the class's tags and the cluster's tags.",
    runs: Runs::WhenSet,
    reads: &[MACHINE_TAGS.aws.definition],
    targets: &[Target::AWS_MACHINE],
    apply,
};

pub(super) const EKS: Generator = Generator {
    reads: &[MACHINE_TAGS.eks.definition],
    ..AWS
};

fn apply(item: &Item, template: &mut Template) -> Result<(), Finding> {
    super::merge_tags(template, MACHINE_TAGS.get(item))
}

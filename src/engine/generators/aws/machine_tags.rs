use crate::base::finding::Finding;
use crate::engine::generators::{Generator, Runs};
use crate::engine::item::Item;
use crate::engine::template::{Target, Template};
use crate::engine::variables::aws::MACHINE_TAGS;

pub(super) const AWS: Generator = Generator {
    name: "machine-tags",
    description: "Lays the tags of control plane or worker machines over the class's \
                  `additionalTags` and over the cluster's tags.",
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

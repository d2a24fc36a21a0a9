use crate::base::finding::Finding;
use crate::engine::generators::{Generator, Runs};
use crate::engine::item::Item;
use crate::engine::template::{Target, Template};
use crate::engine::variables::aws::{INSTANCE_PROFILE, INSTANCE_TYPE};

pub(super) const AWS: Generator = Generator {
    name: "instance",
    description: "Sets `instanceType` and `iamInstanceProfile`. Both have defaults, so the \
        class's values are replaced whenever the enclosing `aws` or `eks` object is set.",
    runs: Runs::WhenSet,
    reads: &[
        INSTANCE_TYPE.aws.definition,
        INSTANCE_PROFILE.aws.definition,
    ],
    targets: &[Target::AWS_MACHINE],
    apply,
};

pub(super) const EKS: Generator = Generator {
    reads: &[
        INSTANCE_TYPE.eks.definition,
        INSTANCE_PROFILE.eks.definition,
    ],
    ..AWS
};

fn apply(item: &Item, template: &mut Template) -> Result<(), Finding> {
    template.set("instanceType", INSTANCE_TYPE.get(item))?;
    template.set("iamInstanceProfile", INSTANCE_PROFILE.get(item))
}

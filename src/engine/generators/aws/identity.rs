use crate::base::finding::Finding;
use crate::engine::generators::{Generator, Runs};
use crate::engine::item::Item;
use crate::engine::template::{Target, Template};
use crate::engine::variables::aws::IDENTITY;

pub(super) const AWS: Generator = Generator {
    name: "identity",
    description: "Sets `identityRef`, the identity that the AWS provider acts as.",
    runs: Runs::WhenSet,
    reads: &[IDENTITY.aws.definition],
    targets: &[Target::AWS_CLUSTER],
    apply,
};

pub(super) const EKS: Generator = Generator {
    reads: &[IDENTITY.eks.definition],
    targets: &[Target::EKS_CONTROL_PLANE],
    ..AWS
};

fn apply(item: &Item, template: &mut Template) -> Result<(), Finding> {
    let Some(identity) = IDENTITY.get(item) else {
        return Ok(());
    };
    template.set("identityRef.kind", &identity.kind)?;
    template.set("identityRef.name", &identity.name)
}

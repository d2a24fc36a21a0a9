use crate::base::finding::Finding;
use crate::engine::generators::{Generator, Runs};
use crate::engine::item::Item;
use crate::engine::template::{Target, Template};
use crate::engine::variables::aws::eks::ENCRYPTION;

pub(super) const GENERATOR: Generator = Generator {
    name: "eks-encryption",
    description: "Sets `encryptionConfig`, so that EKS encrypts Secrets with the given KMS key.",
    runs: Runs::WhenSet,
    reads: &[ENCRYPTION.definition],
    targets: &[Target::EKS_CONTROL_PLANE],
    apply,
};

fn apply(item: &Item, template: &mut Template) -> Result<(), Finding> {
    let Some(encryption) = item.get(&ENCRYPTION) else {
        return Ok(());
    };
    template.set("encryptionConfig.provider", &encryption.provider)?;
    template.upsert("encryptionConfig.resources", &[], "secrets")
}

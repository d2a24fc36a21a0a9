use super::gpu_image::OWN_IMAGE;
use crate::base::finding::Finding;
use crate::engine::generators::{Generator, Runs};
use crate::engine::item::Item;
use crate::engine::template::{Target, Template};
use crate::engine::variables::aws::AMI;
use crate::engine::variables::aws::eks::AMI_TYPE;

pub(super) const GENERATOR: Generator = Generator {
    name: "ami-type",
    description: "Sets `ami.eksLookupType`, and removes the image or the lookup of the class, \
                  which would win over it.",
    runs: Runs::WhenSet,
    reads: &[AMI_TYPE.definition],
    targets: &[Target::AWS_MACHINE],
    apply,
};

fn apply(item: &Item, template: &mut Template) -> Result<(), Finding> {
    if item.is_set(&AMI.eks.definition) {
        return Err(item.refuse(&AMI_TYPE, "", "cannot be set beside ami"));
    }
    template.set("ami.eksLookupType", item.get(&AMI_TYPE))?;
    for field in OWN_IMAGE {
        template.remove(field);
    }
    Ok(())
}

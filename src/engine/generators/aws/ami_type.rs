use super::gpu_image::OWN_IMAGE;
use crate::base::finding::Finding;
use crate::engine::generators::{Generator, Runs};
use crate::engine::item::Item;
use crate::engine::template::{Target, Template};
use crate::engine::variables::aws::AMI;
use crate::engine::variables::aws::eks::AMI_TYPE;

pub(super) const GENERATOR: Generator = Generator {
    name: "ami-type",
    description: "Sets `ami.eksLookupType`. It removes the class's image ID or image lookup, \
        either of which would take precedence over the type.",
    runs: Runs::WhenSet,
    reads: &[AMI_TYPE.definition],
    targets: &[Target::AWS_MACHINE],
    apply,
};

fn apply(item: &Item, template: &mut Template) -> Result<(), Finding> {
    if item.is_set(&AMI.eks.definition) {
        return Err(item.refuse(&AMI_TYPE, "", "cannot be set together with ami"));
    }
    template.set("ami.eksLookupType", item.get(&AMI_TYPE))?;
    for field in OWN_IMAGE {
        template.remove(field);
    }
    Ok(())
}

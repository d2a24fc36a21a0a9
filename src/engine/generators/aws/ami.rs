use crate::base::finding::Finding;
use crate::engine::generators::{Generator, Runs};
use crate::engine::item::Item;
use crate::engine::template::{Target, Template};
use crate::engine::variables::aws::AMI;

pub(super) const AWS: Generator = Generator {
    name: "ami",
    description: "With `id`, it sets `ami.id` and removes `ami.eksLookupType`. With `lookup`, it \
        sets `imageLookupFormat`, `imageLookupOrg` and `imageLookupBaseOS` from the fields that \
        are given, and removes the class's `ami.id`, which would take precedence over the \
        lookup.",
    runs: Runs::WhenSet,
    reads: &[AMI.aws.definition],
    targets: &[Target::AWS_MACHINE],
    apply,
};

pub(super) const EKS: Generator = Generator {
    reads: &[AMI.eks.definition],
    ..AWS
};

fn apply(item: &Item, template: &mut Template) -> Result<(), Finding> {
    let Some(ami) = AMI.get(item) else {
        return Ok(());
    };
    if let Some(lookup) = &ami.lookup {
        let fields = [
            ("imageLookupFormat", &lookup.format),
            ("imageLookupOrg", &lookup.org),
            ("imageLookupBaseOS", &lookup.base_os),
        ];
        for (field, value) in fields.into_iter().filter(|(_, value)| value.is_some()) {
            template.set(field, value)?;
            template.remove("ami.id");
        }
    }
    if let Some(id) = &ami.id {
        template.set("ami.id", id.given())?;
        template.remove("ami.eksLookupType");
    }
    Ok(())
}

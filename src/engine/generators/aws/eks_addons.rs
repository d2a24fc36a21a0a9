use crate::base::finding::{FieldPath, Finding};
use crate::engine::generators::{Generator, Runs};
use crate::engine::item::Item;
use crate::engine::template::{Target, Template};
use crate::engine::variables::aws::eks::ADDONS;

pub(super) const GENERATOR: Generator = Generator {
    name: "eks-addons",
    description: "Adds the add-ons to `addons`. Each replaces the class's add-on with the same \
        name, if the class has one.",
    runs: Runs::WhenSet,
    reads: &[ADDONS.definition],
    targets: &[Target::EKS_CONTROL_PLANE],
    apply,
};

fn apply(item: &Item, template: &mut Template) -> Result<(), Finding> {
    let addons = item.get(&ADDONS).map_or(&[][..], |addons| &addons.0);
    for (index, addon) in addons.iter().enumerate() {
        if addons[..index].iter().any(|other| other.name == addon.name) {
            let field = FieldPath::default().index(index).key("name");
            return Err(item.refuse(&ADDONS, field, "is already used by an earlier add-on"));
        }
        template.upsert("addons", &["name"], addon)?;
    }
    Ok(())
}

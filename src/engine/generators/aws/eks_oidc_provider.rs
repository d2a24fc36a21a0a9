use crate::base::finding::Finding;
use crate::engine::generators::{Generator, Runs};
use crate::engine::item::Item;
use crate::engine::template::{Target, Template};
use crate::engine::variables::aws::eks::OIDC_PROVIDER;

pub(super) const GENERATOR: Generator = Generator {
    name: "eks-oidc-provider",
    description: "Sets `associateOIDCProvider`.",
    runs: Runs::WhenSet,
    reads: &[OIDC_PROVIDER.definition],
    targets: &[Target::EKS_CONTROL_PLANE],
    apply,
};

fn apply(item: &Item, template: &mut Template) -> Result<(), Finding> {
    template.set(
        "associateOIDCProvider",
        item.get(&OIDC_PROVIDER).map(|is_on| is_on.0),
    )
}

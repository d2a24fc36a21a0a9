use crate::base::finding::Finding;
use crate::engine::generators::{Generator, Runs};
use crate::engine::item::Item;
use crate::engine::template::{Target, Template};
use crate::engine::variables::aws::SPOT;

pub(super) const AWS: Generator = Generator {
    name: "spot",
    description: "Sets `marketType` to `Spot`, and `spotMarketOptions.maxPrice` if it is given.",
    runs: Runs::WhenSet,
    reads: &[SPOT.aws.definition],
    targets: &[Target::AWS_MACHINE],
    apply,
};

pub(super) const EKS: Generator = Generator {
    reads: &[SPOT.eks.definition],
    ..AWS
};

fn apply(item: &Item, template: &mut Template) -> Result<(), Finding> {
    let Some(spot) = SPOT.get(item) else {
        return Ok(());
    };
    if template.get("capacityReservationId").is_some() {
        let message = "cannot be set, because the class's machines use a capacity reservation";
        return Err(item.refuse(SPOT.of(item), "", message));
    }
    template.set("marketType", "Spot")?;
    template.set("spotMarketOptions.maxPrice", &spot.max_price)
}

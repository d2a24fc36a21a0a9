use ipnet::IpNet;

use crate::base::finding::{FieldPath, Finding};
use crate::engine::generators::{Generator, Runs};
use crate::engine::item::Item;
use crate::engine::template::{Target, Template};
use crate::engine::variables::aws::eks::ENDPOINT_ACCESS;

pub(super) const GENERATOR: Generator = Generator {
    name: "eks-endpoint-access",
    description: "Sets the fields of `endpointAccess` that are given. If public access is limited \
        and `private` is not set, private access is turned on.",
    runs: Runs::WhenSet,
    reads: &[ENDPOINT_ACCESS.definition],
    targets: &[Target::EKS_CONTROL_PLANE],
    apply,
};

fn apply(item: &Item, template: &mut Template) -> Result<(), Finding> {
    let Some(access) = item.get(&ENDPOINT_ACCESS) else {
        return Ok(());
    };
    let ranges = &access.public_cidrs;
    if let Some(index) = ranges
        .iter()
        .position(|range| range.parse::<IpNet>().is_err())
    {
        let field = FieldPath::from("publicCIDRs").index(index);
        return Err(item.refuse(
            &ENDPOINT_ACCESS,
            field,
            "must be a CIDR such as 203.0.113.0/24",
        ));
    }
    template.set("endpointAccess.public", access.public)?;
    template.set("endpointAccess.private", access.private())?;
    template.set(
        "endpointAccess.publicCIDRs",
        (!ranges.is_empty()).then_some(ranges),
    )?;
    let is = |field, value: bool| template.get(field).is_some_and(|own| *own == value);
    if !is("endpointAccess.public", false) {
        Ok(())
    } else if !is("endpointAccess.private", true) {
        Err(item.refuse(
            &ENDPOINT_ACCESS,
            "",
            "must leave public or private access on",
        ))
    } else if !ranges.is_empty() {
        Err(item.refuse(
            &ENDPOINT_ACCESS,
            "publicCIDRs",
            "can be set only while public access is on",
        ))
    } else {
        template.remove("endpointAccess.publicCIDRs");
        Ok(())
    }
}

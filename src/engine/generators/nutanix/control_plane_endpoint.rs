use crate::base::finding::Finding;
use crate::engine::generators::{Generator, Runs};
use crate::engine::item::Item;
use crate::engine::template::{Target, Template};
use crate::engine::variables::nutanix::ENDPOINT;

pub(crate) const GENERATOR: Generator = Generator {
    name: "control-plane-endpoint",
    description: "Sets the host and the port of `controlPlaneEndpoint`, always together. Without \
                  the variable, the class's endpoint stays.",
    runs: Runs::WhenSet,
    reads: &[ENDPOINT.definition],
    targets: &[Target::NUTANIX_CLUSTER],
    apply,
};

fn apply(item: &Item, template: &mut Template) -> Result<(), Finding> {
    let Some(endpoint) = item.get(&ENDPOINT) else {
        return Ok(());
    };
    template.set("controlPlaneEndpoint.host", &endpoint.host)?;
    template.set("controlPlaneEndpoint.port", endpoint.port)
}

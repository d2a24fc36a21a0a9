use serde_json::json;

use crate::base::finding::Finding;
use crate::engine::generators::{Generator, Runs};
use crate::engine::item::Item;
use crate::engine::template::{Target, Template};
use crate::engine::variables::nutanix::FAILURE_DOMAINS;

pub(crate) const GENERATOR: Generator = Generator {
    name: "failure-domains",
    description: "Replaces `controlPlaneFailureDomains` with the given names, in order. An empty \
        list changes nothing. Workers take their failure domain from the MachineDeployment's \
        `failureDomain`.",
    runs: Runs::WhenSet,
    reads: &[FAILURE_DOMAINS.definition],
    targets: &[Target::NUTANIX_CLUSTER],
    apply,
};

fn apply(item: &Item, template: &mut Template) -> Result<(), Finding> {
    let Some(names) = item.get(&FAILURE_DOMAINS).filter(|list| !list.0.is_empty()) else {
        return Ok(());
    };
    let domains: Vec<_> = names.0.iter().map(|name| json!({"name": name})).collect();
    template.set("controlPlaneFailureDomains", domains)
}

use serde_json::{Value, json};

use crate::base::finding::Finding;
use crate::engine::generators::{Generator, Runs};
use crate::engine::item::Item;
use crate::engine::template::{Target, Template};
use crate::engine::variables::addons::{CNI, CniProvider};

pub(super) const GENERATOR: Generator = Generator {
    name: "calico-rules",
    description: "If the network plugin is Calico, allows Calico's traffic between nodes. It adds \
        rules for Typha, BGP, IP-in-IP and metrics to `network.cni.cniIngressRules`, unless the \
        class already has them.",
    runs: Runs::WhenSet,
    reads: &[CNI.definition],
    targets: &[Target::AWS_CLUSTER],
    apply,
};

const PATH: &str = "network.cni.cniIngressRules";

/// Description, protocol, first port and last port. The rules for BGP and IP-in-IP equal the AWS
/// provider's defaults, so a template that already has those defaults does not get them twice.
const RULES: [(&str, &str, i32, i32); 5] = [
    ("typha (calico)", "tcp", 5473, 5473),
    ("bgp (calico)", "tcp", 179, 179),
    ("IP-in-IP (calico)", "4", -1, 65535),
    ("node metrics (calico)", "tcp", 9091, 9091),
    ("typha metrics (calico)", "tcp", 9093, 9093),
];

fn apply(item: &Item, template: &mut Template) -> Result<(), Finding> {
    if item
        .get(&CNI)
        .is_none_or(|cni| cni.provider != CniProvider::Calico)
    {
        return Ok(());
    }
    allow(template, &RULES)
}

/// Allows traffic between nodes. Each rule has the same form as in [`RULES`].
pub(super) fn allow(
    template: &mut Template,
    rules: &[(&str, &str, i32, i32)],
) -> Result<(), Finding> {
    for &(description, protocol, from, to) in rules {
        // AWS identifies a rule by these three fields, and refuses a duplicate with another
        // description.
        let same = |rule: &Value| {
            rule["protocol"] == protocol && rule["fromPort"] == from && rule["toPort"] == to
        };
        if !template.list(PATH)?.iter().any(same) {
            let rule = json!({
                "description": description,
                "protocol": protocol,
                "fromPort": from,
                "toPort": to,
            });
            template.upsert(PATH, &[], rule)?;
        }
    }
    Ok(())
}

use crate::base::finding::Finding;
use crate::engine::generators::{Generator, Runs};
use crate::engine::item::Item;
use crate::engine::template::{File, Node, Target, Template};
use crate::engine::variables::aws::PLACEMENT_GROUP;

pub(super) const AWS: Generator = Generator {
    name: "placement-labels",
    description: "On machines in a placement group, runs a script before the node joins. The \
        script asks the instance metadata service for the group and the partition, and writes \
        them to a file that Node Feature Discovery turns into node labels.",
    runs: Runs::WhenSet,
    reads: &[PLACEMENT_GROUP.aws.definition],
    targets: Target::NODES,
    apply,
};

pub(super) const EKS: Generator = Generator {
    reads: &[PLACEMENT_GROUP.eks.definition],
    ..AWS
};

const SCRIPT: File = File {
    path: "/etc/kubernetes/node-feature-discovery/source.d/placementgroup_discovery.sh",
    permissions: "0700",
    content: include_str!("placement_labels.sh"),
};

fn apply(_: &Item, template: &mut Template) -> Result<(), Finding> {
    let mut node = Node::of(template);
    node.add_file("placementGroup", SCRIPT)?;
    node.run_before(&format!("/bin/bash {}", SCRIPT.path))
}

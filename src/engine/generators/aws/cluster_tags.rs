use crate::base::finding::Finding;
use crate::engine::generators::{Generator, Runs};
use crate::engine::item::Item;
use crate::engine::template::{Role, Target, Template};
use crate::engine::variables::aws::CLUSTER_TAGS;

pub(super) const AWS: Generator = Generator {
    name: "cluster-tags",
    description: "Merges the cluster's tags into the class's `additionalTags`. The tags also go \
        into the template of the control plane machines, so changing them replaces those \
        machines. Workers get the tags from the AWS provider and are not replaced.",
    runs: Runs::WhenSet,
    reads: &[CLUSTER_TAGS.aws.definition],
    targets: &[Target::AWS_CLUSTER, CONTROL_PLANE_MACHINE],
    apply,
};

pub(super) const EKS: Generator = Generator {
    reads: &[CLUSTER_TAGS.eks.definition],
    targets: &[Target::EKS_CONTROL_PLANE],
    ..AWS
};

const CONTROL_PLANE_MACHINE: Target = Target {
    roles: &[Role::ControlPlaneMachine],
    ..Target::AWS_MACHINE
};

fn apply(item: &Item, template: &mut Template) -> Result<(), Finding> {
    super::merge_tags(template, CLUSTER_TAGS.get(item))
}

use crate::base::finding::{Code, Finding};
use crate::engine::rules::{Rule, Topology, text};
use crate::engine::template::{self, Target};

const CODE: Code = Code::warning(
    "shared-eks-name",
    "`eksClusterName` does not contain the Cluster's name, so the class probably sets a fixed \
     name. All Clusters of the class in one account and region would then claim the same EKS \
     cluster. This is only a warning, because another patch may have set the name for this \
     Cluster alone.",
);

pub(super) const RULE: Rule = Rule { code: &CODE, check };

fn check(topology: &Topology, findings: &mut Vec<Finding>) {
    for (item, spec) in topology.templates(&Target::EKS_CONTROL_PLANE) {
        // An EKS name cannot hold the dots that a Cluster's can.
        let mut parts = item.cluster.builtin.name.split('.');
        if let Some(name) = text(&spec["eksClusterName"])
            && !parts.all(|part| name.contains(part))
        {
            let place = template::place(&item.id, "eksClusterName");
            let message = format!("{name:?} may be shared by every Cluster of the class");
            let help = "remove the field, so that each new Cluster gets its own name";
            findings.push(CODE.at(place, message).help(help));
        }
    }
}

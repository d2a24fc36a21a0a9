use crate::base::finding::{Code, Finding};
use crate::engine::rules::{Rule, Topology};
use crate::engine::template::Target;

const CODE: Code = Code::error(
    "no-service-range",
    "A Cluster with nodeadm workers sets no range for Services. The AWS provider then configures \
     the nodes with 172.20.0.0/16, while EKS chooses its own range. If the two differ, Pods are \
     given the wrong address for DNS.",
)
.at_admission();

pub(super) const RULE: Rule = Rule { code: &CODE, check };

fn check(topology: &Topology, findings: &mut Vec<Finding>) {
    if let Some((item, _)) = topology.templates(&Target::NODEADM).next()
        && item.cluster.builtin.network.services.is_empty()
    {
        let place = item
            .cluster
            .builtin
            .place("spec.clusterNetwork.services.cidrBlocks");
        let finding = CODE.of_field(place, "is not set, so nodeadm assumes 172.20.0.0/16");
        findings.push(
            finding.help("set the range; for an existing cluster, use the range that EKS chose"),
        );
    }
}

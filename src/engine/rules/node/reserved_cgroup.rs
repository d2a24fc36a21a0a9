use super::about;
use super::fixed_in_v2::MOVE;
use crate::base::finding::{Code, FieldPath, Finding};
use crate::engine::rules::{Rule, Topology, kubelet_flag, mentions};
use crate::engine::template::Target;
use crate::engine::variables::kubelet::KUBELET;

const CODE: Code = Code::error(
    "kubelet-cgroup-missing",
    "A kubeadm node enforces `kube-reserved` under the `-v1` handlers. They name a cgroup that \
     the kubelet's systemd driver cannot find, so the kubelet does not start. The `-v2` handlers \
     make one.",
)
.since(2);

pub(super) const RULE: Rule = Rule { code: &CODE, check };

fn check(topology: &Topology, findings: &mut Vec<Finding>) {
    let nodes = Target::KUBEADM_NODES
        .iter()
        .flat_map(|kind| topology.templates(kind));
    for (item, spec) in nodes.filter(|(item, _)| !item.since(2)) {
        let enforced = item
            .get(&KUBELET)
            .into_iter()
            .flat_map(|k| &k.enforce_node_allocatable);
        for (index, _) in enforced.enumerate().filter(|(_, one)| one.is_of_kube()) {
            if kubelet_flag(item, spec, "kube-reserved-cgroup").is_none()
                && !mentions(spec, "cgroupfs")
            {
                let field = FieldPath::from("enforceNodeAllocatable").index(index);
                findings.push(
                    about(
                        &CODE,
                        item,
                        field,
                        "stops the kubelet under the -v1 handlers",
                    )
                    .help(MOVE),
                );
            }
        }
    }
}

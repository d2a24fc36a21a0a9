use super::State;
use crate::base::finding::{Code, FieldPath, Finding, Owner};
use crate::base::scalars::is_in_domain;
use crate::capi::labels::reaches_nodes;
use crate::engine::variables::Root;
use crate::engine::variables::node::NODE_LABELS;

pub(super) const CODE: Code = Code::warning(
    "label-not-on-nodes",
    "A pool has a label in `metadata.labels` that reaches its Machines but not its Nodes. Cluster \
     API copies to Nodes only the labels in the domains `node-role.kubernetes.io`, \
     `node-restriction.kubernetes.io` and `node.cluster.x-k8s.io`, and those that its flag \
     `--additional-sync-machine-labels` names.",
);

pub(super) fn check(state: &State, findings: &mut Vec<Finding>) {
    if state.view().variables().get(Root::Cluster.name()).is_none() {
        return;
    }
    for (kind, list) in Owner::POOLS {
        let pools = state
            .view()
            .groups()
            .filter(|(owner, _)| matches!(owner, Owner::Pool { kind: own, .. } if own == kind));
        for (index, (owner, pool)) in pools.enumerate() {
            for key in pool.0["metadata"]["labels"]
                .as_object()
                .into_iter()
                .flat_map(|labels| labels.keys())
            {
                let field = FieldPath::default().key(key);
                let on_nodes =
                    state.variable_for((&owner, pool), &NODE_LABELS.definition, field.clone());
                let is_for_controllers = ["x-k8s.io", "topopatch.io"]
                    .iter()
                    .any(|domain| is_in_domain(key, domain));
                if reaches_nodes(key) || is_for_controllers || on_nodes.value.is_some() {
                    continue;
                }
                let labels = FieldPath::from("spec.topology.workers")
                    .key(list)
                    .index(index)
                    .join("metadata.labels");
                let message = format!("Cluster API will not copy the label {key} to the Nodes");
                let finding = CODE.at(state.place(labels.join(field)), message);
                findings.push(
                    finding
                        .help("if the Nodes need it, put it in nodeLabels too")
                        .affecting(&owner),
                );
            }
        }
    }
}

use serde_json::{Value, json};

use super::kubelet_flags;
use crate::base::finding::Finding;
use crate::engine::generators::{Generator, Runs};
use crate::engine::item::Item;
use crate::engine::template::{Bootstrap, Node, Target, Template};
use crate::engine::variables::node::{TAINTS, Taint};

pub(crate) const GENERATOR: Generator = Generator {
    name: "taints",
    description: "Adds taints after those of the class. A taint replaces the class's taint with \
        the same key and effect. Under kubeadm, setting any list, even an empty one, removes the \
        default control plane taint. On EKS nodes, all taints go into one \
        `--register-with-taints` flag, and an empty list changes nothing.",
    runs: Runs::WhenSet,
    reads: &[TAINTS.definition],
    targets: Target::NODES,
    apply,
};

fn apply(item: &Item, template: &mut Template) -> Result<(), Finding> {
    let Some(taints) = item.get(&TAINTS) else {
        return Ok(());
    };
    let mut node = Node::of(template);
    let is_kubeadm = node.bootstrap() == Bootstrap::Kubeadm;
    if is_kubeadm {
        register(&mut node, &taints.0)?;
    }
    if taints.0.is_empty() {
        return Ok(());
    }

    // The flag overrides both kubeadm's list and the list in nodeadm's configuration.
    let configured = node.list("kubelet.config.registerWithTaints")?;
    let configured: Vec<_> = configured.iter().map(flag_entry).collect();
    let configured = configured.join(",");
    let ours = || taints.0.iter().map(|taint| flag_entry(&json!(taint)));
    node.update_kubelet_flag("register-with-taints", |of_class| {
        let of_class = of_class.or((!is_kubeadm).then_some(&configured))?;
        Some(kubelet_flags::merge(of_class, ours()))
    })
}

fn register(node: &mut Node, taints: &[Taint]) -> Result<(), Finding> {
    for configuration in node.kubeadm_configurations() {
        let path = format!("{configuration}.nodeRegistration.taints");
        if node.get(&path).is_none() {
            node.set(&path, json!([]))?;
        }
        for taint in taints {
            node.upsert(&path, &["key", "effect"], taint)?;
        }
    }
    Ok(())
}

fn flag_entry(taint: &Value) -> String {
    let [key, value, effect] = ["key", "value", "effect"].map(|f| taint[f].as_str().unwrap_or(""));
    match value {
        "" => format!("{key}:{effect}"),
        _ => format!("{key}={value}:{effect}"),
    }
}

use crate::base::finding::{FieldPath, Finding};
use crate::engine::generators::flags::{API_SERVER, CONTROLLER_MANAGER, GATES, SCHEDULER};
use crate::engine::generators::node::kubelet_flags::merge;
use crate::engine::generators::{Generator, Runs};
use crate::engine::item::Item;
use crate::engine::template::{Node, Target, Template};
use crate::engine::variables::flags::FEATURE_GATES;

pub(crate) const GENERATOR: Generator = Generator {
    name: "feature-gates",
    description: "Merges the gates into the `feature-gates` flag of the API server, the controller \
                  manager, the scheduler and every kubelet. kube-proxy gets none, because its \
                  configuration is written only when the cluster is created.",
    runs: Runs::WhenSet,
    reads: &[FEATURE_GATES.definition],
    targets: Target::KUBEADM_NODES,
    apply,
};

fn apply(item: &Item, template: &mut Template) -> Result<(), Finding> {
    let Some(gates) = item.get(&FEATURE_GATES).filter(|gates| !gates.0.is_empty()) else {
        return Ok(());
    };
    let is_name = |name: &str| {
        name.starts_with(|c: char| c.is_ascii_uppercase())
            && name.chars().all(|c| c.is_ascii_alphanumeric())
    };
    if let Some(name) = gates.0.keys().find(|name| !is_name(name)) {
        let message = "must be the name of a feature gate, such as ImageVolume";
        return Err(item.refuse(&FEATURE_GATES, FieldPath::default().key(name), message));
    }
    let over = |of_class: Option<&str>| {
        let ours = gates
            .0
            .iter()
            .map(|(name, is_on)| format!("{name}={is_on}"));
        merge(of_class.unwrap_or_default(), ours)
    };
    let mut node = Node::of(template);
    if !item.r#type.role.is_worker() {
        for component in [API_SERVER, CONTROLLER_MANAGER, SCHEDULER] {
            let path = format!("clusterConfiguration.{component}.extraArgs");
            node.set_arg(&path, GATES, &over(node.arg(&path, GATES)))?;
        }
    }
    node.update_kubelet_flag(GATES, |of_class| Some(over(of_class)))
}

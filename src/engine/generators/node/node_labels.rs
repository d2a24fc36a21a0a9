use super::kubelet_flags;
use crate::base::finding::{FieldPath, Finding};
use crate::base::scalars::{is_in_domain, is_label_word, is_qualified_name};
use crate::capi::labels::reaches_nodes;
use crate::engine::generators::{Generator, Runs};
use crate::engine::item::Item;
use crate::engine::template::{Node, Target, Template};
use crate::engine::variables::node::NODE_LABELS;

pub(crate) const GENERATOR: Generator = Generator {
    name: "node-labels",
    description: "Merges the labels into the kubelet's `node-labels` flag. A label is refused if \
        Kubernetes does not allow a kubelet to set it on its own Node.",
    runs: Runs::WhenSet,
    reads: &[NODE_LABELS.definition],
    targets: Target::NODES,
    apply,
};

/// The labels in Kubernetes' own domains that a kubelet may set, in addition to two whole
/// subdomains.
const ALLOWED: [&str; 10] = [
    "beta.kubernetes.io/arch",
    "beta.kubernetes.io/instance-type",
    "beta.kubernetes.io/os",
    "failure-domain.beta.kubernetes.io/region",
    "failure-domain.beta.kubernetes.io/zone",
    "kubernetes.io/arch",
    "kubernetes.io/hostname",
    "kubernetes.io/os",
    "topology.kubernetes.io/region",
    "topology.kubernetes.io/zone",
];

fn apply(item: &Item, template: &mut Template) -> Result<(), Finding> {
    let Some(labels) = item.get(&NODE_LABELS).filter(|labels| !labels.0.is_empty()) else {
        return Ok(());
    };
    for (key, value) in &labels.0 {
        check(item, key, value)?;
    }
    Node::of(template).update_kubelet_flag("node-labels", |of_class| {
        let ours = labels.0.iter().map(|(key, value)| format!("{key}={value}"));
        Some(kubelet_flags::merge(of_class.unwrap_or_default(), ours))
    })
}

fn check(item: &Item, key: &str, value: &str) -> Result<(), Finding> {
    let refuse = |message: &str| item.refuse(&NODE_LABELS, FieldPath::default().key(key), message);
    if !is_qualified_name(key) {
        return Err(refuse(
            "must be the key of a label, such as tier or example.com/tier",
        ));
    }
    if !value.is_empty() && !is_label_word(value) {
        return Err(refuse(
            "must be up to 63 letters, digits, '-', '_' or '.', with a letter or digit at each end",
        ));
    }
    let is_in = |domains: [&str; 2]| domains.iter().any(|domain| is_in_domain(key, domain));
    if !is_in(["kubernetes.io", "k8s.io"])
        || is_in(["kubelet.kubernetes.io", "node.kubernetes.io"])
        || ALLOWED.contains(&key)
    {
        return Ok(());
    }
    Err(
        refuse("is a label that a kubelet may not set").help(if reaches_nodes(key) {
            "put it in metadata.labels of the pool or the control plane, from where Cluster API \
             copies it to the Nodes"
        } else {
            "use a domain of your own, or node.kubernetes.io"
        }),
    )
}

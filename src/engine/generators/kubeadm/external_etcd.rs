use serde::Serialize;
use serde_json::Value;

use crate::base::finding::Finding;
use crate::engine::generators::{Generator, Runs};
use crate::engine::item::Item;
use crate::engine::template::{Node, Target, Template};
use crate::engine::variables::etcd::EXTERNAL;

pub(crate) const GENERATOR: Generator = Generator {
    name: "external-etcd",
    description: "Points the API servers at the given endpoints, in sorted order, and removes the \
        class's `etcd.local`. Unless the class names other certificate files, it uses the files \
        that the bootstrap provider writes from the two etcd Secrets.",
    runs: Runs::WhenSet,
    reads: &[EXTERNAL.definition],
    targets: &[Target::KUBEADM_CONTROL_PLANE],
    apply,
};

const FILES: [(&str, &str); 3] = [
    ("caFile", "etcd/ca.crt"),
    ("certFile", "apiserver-etcd-client.crt"),
    ("keyFile", "apiserver-etcd-client.key"),
];

fn apply(item: &Item, template: &mut Template) -> Result<(), Finding> {
    match item.get(&EXTERNAL) {
        Some(external) => point_at(&external.endpoints, template),
        None => Ok(()),
    }
}

pub(crate) fn point_at(endpoints: impl Serialize, template: &mut Template) -> Result<(), Finding> {
    let mut node = Node::of(template);
    node.set("clusterConfiguration.etcd.external.endpoints", endpoints)?;
    for (field, file) in FILES {
        let path = format!("clusterConfiguration.etcd.external.{field}");
        if (node.get(&path).and_then(Value::as_str)).is_none_or(str::is_empty) {
            node.set(&path, format!("/etc/kubernetes/pki/{file}"))?;
        }
    }
    template.remove("kubeadmConfigSpec.clusterConfiguration.etcd.local");
    Ok(())
}

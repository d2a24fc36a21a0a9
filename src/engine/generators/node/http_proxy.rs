use super::no_proxy;
use crate::base::finding::Finding;
use crate::base::scalars::PastedText;
use crate::engine::generators::{Generator, Runs};
use crate::engine::item::Item;
use crate::engine::template::{Bootstrap, File, Node, Target, Template};
use crate::engine::variables::node::PROXY;

pub(crate) const GENERATOR: Generator = Generator {
    name: "http-proxy",
    description: "Gives containerd and the kubelet a systemd drop-in with `HTTP_PROXY`, \
        `HTTPS_PROXY` and `NO_PROXY`, each in lower case too. `NO_PROXY` holds loopback, the \
        Cluster's networks and service names, the cloud's metadata service and `additionalNo`. \
        From `-v2`, `NO_PROXY` also holds the control plane endpoint and, for the kubelet of a \
        control plane machine, that machine's own addresses. On EKS nodes the generator also \
        reloads systemd and restarts containerd.",
    runs: Runs::WhenSet,
    reads: &[PROXY.definition],
    targets: Target::NODES,
    apply,
};

pub(crate) const KUBELET_DROP_IN: &str = "/etc/systemd/system/kubelet.service.d/http-proxy.conf";
/// A control plane machine's kubelet talks to the API server on the same machine, at an address
/// that no patch knows.
const OWN_ADDRESSES: File = File {
    path: "/etc/topopatch/no-proxy-for-own-addresses.sh",
    permissions: "0700",
    content: include_str!("http_proxy.sh"),
};
const DROP_INS: [&str; 2] = [
    "/etc/systemd/system/containerd.service.d/http-proxy.conf",
    KUBELET_DROP_IN,
];

fn apply(item: &Item, template: &mut Template) -> Result<(), Finding> {
    let Some(proxy) = item.get(&PROXY) else {
        return Ok(());
    };
    if proxy.http.is_none() && proxy.https.is_none() && proxy.additional_no.is_empty() {
        return Ok(());
    }
    // The variable's own text has been checked already, so an error comes from the Cluster's
    // network settings.
    let no_proxy = no_proxy::entries(item, proxy).join(",").try_into();
    let no_proxy = no_proxy.map_err(|error| {
        let message = format!("cannot be applied: the Cluster's spec.clusterNetwork {error}");
        item.refuse(&PROXY, "", message)
    })?;
    let content = &drop_in([
        ("HTTP_PROXY", proxy.http.as_ref()),
        ("HTTPS_PROXY", proxy.https.as_ref()),
        ("NO_PROXY", Some(&no_proxy)),
    ]);

    let mut node = Node::of(template);
    for path in DROP_INS {
        node.add_file(
            PROXY.definition.path,
            File {
                path,
                permissions: "0640",
                content,
            },
        )?;
    }
    if item.since(2) && !item.r#type.role.is_worker() {
        node.add_file(PROXY.definition.path, OWN_ADDRESSES)?;
        node.run_before(&format!("/bin/bash {}", OWN_ADDRESSES.path))?;
    }
    match node.bootstrap() {
        // The containerd generators, which come later, do this for every kubeadm node.
        Bootstrap::Kubeadm => Ok(()),
        Bootstrap::EksConfig | Bootstrap::Nodeadm => {
            node.run_before("systemctl daemon-reload && systemctl try-restart containerd")
        }
    }
}

fn drop_in(environment: [(&str, Option<&PastedText>); 3]) -> String {
    let mut lines = vec!["[Service]\n".to_owned()];
    for (name, value) in environment {
        if let Some(value) = value.map(PastedText::as_str).map(escape) {
            let names = [name.to_owned(), name.to_lowercase()];
            lines.extend(names.map(|name| format!("Environment=\"{name}={value}\"\n")));
        }
    }
    lines.concat()
}

/// Between double quotes systemd reads C escapes, and a specifier after each `%`.
pub(crate) fn escape(text: &str) -> String {
    let text = text.replace('\\', r"\\");
    text.replace('"', "\\\"").replace('%', "%%")
}

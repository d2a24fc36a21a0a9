use serde_json::{Value, json};

use crate::base::finding::{FieldPath, Finding};
use crate::base::gotemplate;
use crate::engine::generators::{Generator, Runs};
use crate::engine::item::Item;
use crate::engine::template::{File, Node, Target, Template};
use crate::engine::variables::nutanix::ENDPOINT;

pub(crate) const GENERATOR: Generator = Generator {
    name: "kube-vip",
    description: "If `virtualIP` is set, renders the class's file \
        `/etc/kubernetes/manifests/kube-vip.yaml` as a Go template with `.Address` and `.Port`. \
        From Kubernetes 1.29 it also adds a script that maps the name `kubernetes` to 127.0.0.1 \
        and lets kube-vip use `super-admin.conf` during `kubeadm init`. If the endpoint has no \
        `virtualIP`, the file is removed. If no endpoint is set, the file is removed only if it \
        is still an unrendered template.",
    runs: Runs::AsNeeded,
    reads: &[ENDPOINT.definition],
    targets: &[Target::KUBEADM_CONTROL_PLANE],
    apply,
};

pub(crate) const MANIFEST: &str = "/etc/kubernetes/manifests/kube-vip.yaml";
pub(crate) const SCRIPT: File = File {
    path: "/etc/topopatch/configure-for-kube-vip.sh",
    permissions: "0700",
    content: include_str!("kube_vip.sh"),
};

/// How the script recognises the node that runs `kubeadm init` under cloud-init.
const IS_FIRST: &str = r#"[[ -f "$root/run/kubeadm/kubeadm.yaml" ]]"#;
/// Under Ignition every node has kubeadm's configuration in one file, which moves to `/tmp` when
/// kubeadm ends.
const IS_FIRST_WITH_IGNITION: &str =
    r#"grep -qsx 'kind: InitConfiguration' "$root/etc/kubeadm.yml" "$root/tmp/kubeadm.yml""#;

fn apply(item: &Item, template: &mut Template) -> Result<(), Finding> {
    let mut node = Node::of(template);
    let Some(endpoint) = item.get(&ENDPOINT) else {
        if node.file(MANIFEST)?.is_some_and(|(_, f)| is_template(f)) {
            node.remove_file(MANIFEST)?;
        }
        return Ok(());
    };
    let Some(virtual_ip) = &endpoint.virtual_ip else {
        return node.remove_file(MANIFEST);
    };
    let data = json!({
        "Address": virtual_ip.address().unwrap_or(&endpoint.host),
        "Port": virtual_ip.port().unwrap_or(endpoint.port),
    });
    node.put_file(render(&node, &data)?)?;

    // From 1.29, admin.conf has no rights until `kubeadm init` ends.
    if item.version()?.at_least(1, 29) {
        let adapted = (item.since(2) && node.is_ignition())
            .then(|| SCRIPT.content.replace(IS_FIRST, IS_FIRST_WITH_IGNITION));
        let content = adapted.as_deref().unwrap_or(SCRIPT.content);
        node.add_file("virtualIP", File { content, ..SCRIPT })?;
        node.run_before(&format!("/bin/bash {} before-kubeadm", SCRIPT.path))?;
        node.run_after_kubeadm(&format!("/bin/bash {} after-kubeadm", SCRIPT.path))?;
    }
    Ok(())
}

/// If the class's manifest is already complete and not a template, we must not remove it.
fn is_template(file: &Value) -> bool {
    let content = file["content"].as_str().unwrap_or_default();
    let mut actions = content.split("{{").skip(1);
    actions.any(|action| action.contains(".Address") || action.contains(".Port"))
}

/// The class's entry for the manifest, with its content rendered.
fn render(node: &Node, data: &Value) -> Result<Value, Finding> {
    let Some((index, file)) = node.file(MANIFEST)? else {
        let message = format!("has no file {MANIFEST}, which virtualIP needs");
        let help = "add kube-vip's static Pod to the class, or remove virtualIP from the Cluster";
        return Err(node.fault("files".into(), message).help(help));
    };
    let field = || FieldPath::from("files").index(index).key("content");
    let content = file["content"].as_str().filter(|text| !text.is_empty());
    let (Some(content), None) = (content, file.get("encoding")) else {
        let message = "must hold kube-vip's manifest as plain text, which virtualIP fills in";
        return Err(node.fault(field(), message));
    };
    let rendered = gotemplate::Template::plain(content)
        .and_then(|manifest| manifest.render(data))
        .map_err(|error| {
            let finding = node.fault(field(), format!("cannot be rendered: {error}"));
            finding.help("the manifest must be a Go template that uses only .Address and .Port")
        })?;
    let mut file = file.clone();
    file["content"] = rendered.into();
    file["owner"] = "root:root".into();
    file["permissions"] = "0600".into();
    Ok(file)
}

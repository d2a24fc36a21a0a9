use super::containerd_logins;
use crate::base::finding::Finding;
use crate::engine::generators::{Generator, Runs};
use crate::engine::item::Item;
use crate::engine::template::{File, Node, Template};
use crate::engine::variables::host::FILES;

pub(crate) const GENERATOR: Generator = Generator {
    name: "containerd-apply",
    description: "Adds the script that merges `/etc/topopatch/containerd/patches/*.toml` into \
        `/etc/containerd/config.toml`, restarts containerd and waits for it. If that fails, the \
        node does not join. The script is left out if the node has neither such a file nor a \
        systemd drop-in for containerd.",
    runs: Runs::AsNeeded,
    reads: &[],
    targets: super::KUBEADM_NODES,
    apply,
};

const FRAGMENTS: &str = "/etc/topopatch/containerd/patches/";
/// Where a class that was written for CAREN keeps fragments of its own.
const CAREN_FRAGMENTS: &str = "/etc/caren/containerd/patches/";
const DROP_INS: &str = "/etc/systemd/system/containerd.service.d/";

const SCRIPT: File = File {
    path: "/etc/topopatch/containerd/apply.sh",
    permissions: "0700",
    content: include_str!("containerd_apply.sh"),
};
const MERGER: File = File {
    path: "/etc/topopatch/containerd/merge.awk",
    permissions: "0600",
    content: include_str!("containerd_apply.awk"),
};

pub(super) fn fragment_path(name: &str) -> String {
    [FRAGMENTS, name].concat()
}

/// Adds a configuration fragment for the script to merge, unless the class has a fragment with that
/// name.
pub(super) fn add_fragment(
    template: &mut Template,
    name: &str,
    content: &str,
) -> Result<(), Finding> {
    let mut node = Node::of(template);
    let path = &fragment_path(name);
    if node.file(path)?.is_some() {
        return Ok(());
    }
    node.put_file(File {
        path,
        permissions: "0600",
        content,
    })
}

fn apply(item: &Item, template: &mut Template) -> Result<(), Finding> {
    let mut node = Node::of(template);
    // The Cluster's own files are added later.
    let of_cluster = item.get(&FILES).into_iter().flat_map(|files| &files.0);
    let present = node
        .list("files")?
        .iter()
        .filter_map(|f| f["path"].as_str());
    let paths = present.chain(of_cluster.map(|file| file.path.0.as_str()));
    let any_in = |folder| paths.clone().any(|path| path.starts_with(folder));
    if ![
        FRAGMENTS,
        CAREN_FRAGMENTS,
        DROP_INS,
        containerd_logins::SCRIPT.path,
    ]
    .into_iter()
    .any(any_in)
    {
        return Ok(());
    }
    for file in [MERGER, SCRIPT] {
        node.add_file("containerd's settings", file)?;
    }
    node.run_before(&format!("/bin/bash {}", SCRIPT.path))
}

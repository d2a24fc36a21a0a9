//! kubeadm's patches to the kubelet's configuration, which it applies in the order of their names.

use crate::base::finding::Finding;
use crate::engine::template::{File, Node};

const DEFAULT_DIRECTORY: &str = "/etc/kubernetes/patches";

/// The kubelet's own hard eviction thresholds. It drops them all as soon as one is named.
///
/// `!` sorts before any name that a class could give a patch, so the class's thresholds win
/// wherever its patches come from: inline, a Secret or the node image.
pub(super) const EVICTION_DEFAULTS: &str = "kubeletconfiguration!defaults+strategic.json";
pub(super) const EVICTION_DEFAULTS_CONTENT: &str = include_str!("eviction_defaults.json");

/// Returns the directories that kubeadm reads patches from, after setting a default wherever none
/// is set.
pub(super) fn directories(node: &mut Node) -> Result<Vec<String>, Finding> {
    let mut directories = Vec::new();
    for configuration in node.kubeadm_configurations() {
        let path = format!("{configuration}.patches.directory");
        let directory = match node.get(&path).map(|value| value.as_str()) {
            None | Some(Some("")) => {
                node.set(&path, DEFAULT_DIRECTORY)?;
                DEFAULT_DIRECTORY
            }
            Some(Some(directory)) if directory.starts_with('/') => directory,
            Some(_) => return Err(node.fault(path.as_str().into(), "must be an absolute path")),
        };
        directories.push(directory.trim_end_matches('/').to_owned());
    }
    directories.dedup();
    Ok(directories)
}

/// Adds a patch. It fails if the class has a different patch with that name.
pub(super) fn put(
    node: &mut Node,
    variable: &str,
    name: &str,
    content: &str,
) -> Result<(), Finding> {
    for directory in directories(node)? {
        let path = &format!("{directory}/{name}");
        node.add_file(
            variable,
            File {
                path,
                permissions: "0644",
                content,
            },
        )?;
    }
    Ok(())
}

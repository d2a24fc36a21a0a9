//! Files and arguments of the API server's static Pod.
//!
//! An argument names a path inside the container, while `files` names one on the host. Volumes
//! link the two, and a class may have mounted any folder anywhere.

use std::borrow::Cow;
use std::path::Path;

use serde::Serialize;
use serde_json::Value;

use crate::base::finding::{FieldPath, Finding, Wording};
use crate::engine::template::Node;

pub(super) const ARGS: &str = "clusterConfiguration.apiServer.extraArgs";
const VOLUMES: &str = "clusterConfiguration.apiServer.extraVolumes";

#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Volume<'a> {
    pub(super) name: &'a str,
    pub(super) host_path: &'a str,
    pub(super) mount_path: &'a str,
    pub(super) path_type: &'a str,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub(super) read_only: bool,
}

/// Whether a volume is mounted at exactly `path`.
pub(super) fn is_mount_point(node: &Node, path: &str) -> Result<bool, Finding> {
    let mut mounts = node.list(VOLUMES)?.iter().filter_map(mount_of);
    Ok(mounts.any(|(inside, _)| inside == Path::new(path)))
}

/// Adds `volume` unless its mount point is taken.
pub(super) fn mount(node: &mut Node, volume: Volume) -> Result<(), Finding> {
    if is_mount_point(node, volume.mount_path)? {
        return Ok(());
    }
    // Of two volumes with one name, kubeadm silently keeps only the last.
    let taken = node.list(VOLUMES)?;
    let mut name = volume.name.to_owned();
    while taken.iter().any(|other| other["name"] == name) {
        name.insert_str(0, "topopatch-");
    }
    let name = &name;
    node.upsert(VOLUMES, &["name"], Volume { name, ..volume })
}

/// Returns the host path at which a file must be for the API server to read it at `path`. If no
/// volume covers `path` yet, this adds a volume named `name`.
pub(super) fn expose(node: &mut Node, name: &str, path: &str) -> Result<String, Finding> {
    // kubeadm mounts this one itself.
    let certificates = node.get("clusterConfiguration.certificatesDir");
    let certificates = certificates.and_then(Value::as_str);
    let certificates = Path::new(certificates.unwrap_or("/etc/kubernetes/pki"));

    let mounts = node.list(VOLUMES)?.iter().filter_map(mount_of);
    let innermost = std::iter::once((certificates, certificates))
        .chain(mounts)
        .filter_map(|(inside, host)| Some((host, Path::new(path).strip_prefix(inside).ok()?)))
        .min_by_key(|(_, rest)| rest.iter().count());
    if let Some((host, rest)) = innermost {
        let mut found = host.to_owned();
        found.extend(rest);
        return Ok(found.display().to_string());
    }
    let volume = Volume {
        name,
        host_path: path,
        mount_path: path,
        path_type: "File",
        read_only: true,
    };
    mount(node, volume).map(|()| path.to_owned())
}

/// Escapes `text` for a static Pod's command line, where the kubelet expands `$(NAME)` and `$$`.
pub(super) fn literal(text: &str) -> Cow<'_, str> {
    if text.contains("$(") || text.contains("$$") {
        text.replace('$', "$$").into()
    } else {
        text.into()
    }
}

/// A finding about the class's value of the argument `name`.
pub(super) fn argument_fault(node: &Node, name: &str, message: &str) -> Finding {
    node.fault(FieldPath::from(ARGS), format!("{name} {message}"))
        .worded(Wording::Sentence)
}

/// A volume's path inside the container and on the host.
fn mount_of(volume: &Value) -> Option<(&Path, &Path)> {
    let path = |key| volume[key].as_str().map(Path::new);
    path("mountPath").zip(path("hostPath"))
}

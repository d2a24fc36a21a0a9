use std::path::Path;

use serde_json::Value;

use crate::base::finding::{FieldPath, Finding};
use crate::base::json::text;
use crate::engine::generators::{Generator, Runs};
use crate::engine::item::Item;
use crate::engine::template::{Bootstrap, Node, Target, Template, verbatim};
use crate::engine::variables::host::{FILES, UserFile};

pub(crate) const GENERATOR: Generator = Generator {
    name: "files",
    description: "Adds the Cluster's files after those of the class and of every other generator. \
        A file is refused if another file already has its path. Content that cloud-init would \
        alter is written in base64. Content from a Secret is read from a base64 copy of that \
        Secret, which the controller maintains.",
    runs: Runs::WhenSet,
    reads: &[FILES.definition],
    targets: Target::NODES,
    apply,
};

/// The files that the kubeadm bootstrap provider writes on every machine.
const OF_PROVIDER: [&str; 5] = [
    "/etc/kubeadm.sh",
    "/etc/kubeadm.yml",
    "/run/cluster-api/placeholder",
    "/run/kubeadm/kubeadm-join-config.yaml",
    "/run/kubeadm/kubeadm.yaml",
];
/// The key pairs that the provider writes on a control plane machine, without their extensions.
const KEY_PAIRS: [&str; 4] = [
    "/etc/kubernetes/pki/ca",
    "/etc/kubernetes/pki/etcd/ca",
    "/etc/kubernetes/pki/front-proxy-ca",
    "/etc/kubernetes/pki/sa",
];

fn apply(item: &Item, template: &mut Template) -> Result<(), Finding> {
    let files = item.get(&FILES).map_or(&[][..], |files| &files.0);
    let mut node = Node::of(template);
    for (index, file) in files.iter().enumerate() {
        let refuse = |key: &str, message: &str| {
            item.refuse(&FILES, FieldPath::default().index(index).join(key), message)
        };
        let path = file.path.0.as_str();
        let mode = |default| {
            let given = file.permissions.as_deref().unwrap_or(default);
            // Ignition reads the number as octal only with the zero.
            format!("0{:0>3}", given.trim_start_matches('0'))
        };
        let mut entry = match (&file.content, &file.content_from) {
            (Some(content), None) => verbatim::file(path, &mode("0644"), content),
            (None, Some(source)) => source.file(item.cluster_name()?, path, &mode("0600")),
            _ => {
                return Err(refuse(
                    "",
                    "must have exactly one of content and contentFrom",
                ));
            }
        };
        if let Some(owner) = &file.owner {
            if is_made_later(&node, owner.as_str())? {
                let help = "leave it out, and run chown in preKubeadmCommands";
                return Err(refuse(
                    "owner",
                    "is an account that cloud-init creates only after it has written the files",
                )
                .help(help));
            }
            entry["owner"] = owner.as_yaml_scalar().into();
        }
        if let Some(writer) = other_writer(&node, &files[..index], &entry)? {
            return Err(
                refuse("path", &format!("clashes with {writer}")).help("choose another path")
            );
        }
        node.put_file(entry)?;
    }
    Ok(())
}

fn is_made_later(node: &Node, owner: &str) -> Result<bool, Finding> {
    let is_named = |user: &Value| {
        owner
            .split(':')
            .any(|name| name != "root" && user["name"] == name)
    };
    Ok(!node.is_ignition() && node.list("users")?.iter().any(is_named))
}

/// Returns who else writes a file that conflicts with `entry`: one with the same path, or one whose
/// path is a parent or a child of it.
fn other_writer(
    node: &Node,
    earlier: &[UserFile],
    entry: &Value,
) -> Result<Option<String>, Finding> {
    let path = Path::new(text(&entry["path"]));
    let clashes = |other: &str| {
        !other.is_empty() && (path.starts_with(other) || Path::new(other).starts_with(path))
    };
    if let Some(index) = earlier.iter().position(|file| clashes(&file.path.0)) {
        return Ok(Some(format!("files[{index}]")));
    }
    let present = node.list("files")?.iter().filter(|file| *file != entry);
    if let Some(other) = present
        .map(|file| text(&file["path"]))
        .find(|other| clashes(other))
    {
        return Ok(Some(format!(
            "{other}, which the class or another setting writes"
        )));
    }
    let is_key_pair = node.kubeadm_configurations().len() > 1
        && KEY_PAIRS
            .iter()
            .any(|pair| path.with_extension("") == Path::new(pair));
    let is_theirs = node.bootstrap() == Bootstrap::Kubeadm
        && (is_key_pair || OF_PROVIDER.into_iter().any(clashes));
    Ok(is_theirs.then(|| "a file that Cluster API writes".to_owned()))
}

use serde_json::json;

use super::api_server::{self, ARGS};
use super::encryption_config::{ARG, SECRET_KEY, secret_name};
use crate::base::finding::{FieldPath, Finding};
use crate::engine::generators::{Generator, Runs};
use crate::engine::item::Item;
use crate::engine::template::{Node, Target, Template};
use crate::engine::variables::control_plane::ENCRYPTION_AT_REST;

pub(crate) const GENERATOR: Generator = Generator {
    name: "encryption-at-rest",
    description: "Gives the API server the encryption configuration in the Secret \
                  `<cluster>-encryption-config`. The patch only refers to that Secret, and is the \
                  same for either cipher. A class with an encryption configuration of its own is \
                  refused, since replacing its keys would make stored data unreadable.",
    runs: Runs::WhenSet,
    reads: &[ENCRYPTION_AT_REST.definition],
    targets: &[Target::KUBEADM_CONTROL_PLANE],
    apply,
};

const PATH: &str = "/etc/kubernetes/pki/encryptionconfig.yaml";
const HELP: &str = "remove encryptionAtRest from the Cluster to keep the encryption of the class";

fn apply(item: &Item, template: &mut Template) -> Result<(), Finding> {
    let mut node = Node::of(template);
    let secret = json!({"name": secret_name(item.cluster_name()?), "key": SECRET_KEY});
    let named = node.arg(ARGS, ARG).map(str::to_owned);
    let path = api_server::expose(&mut node, "encryption-config", PATH)?;
    match node.file(&path)? {
        Some((index, file)) if file["contentFrom"]["secret"] != secret => {
            let message = "holds encryption keys other than those of encryptionAtRest";
            let field = FieldPath::from("files").index(index);
            return Err(node.fault(field, message).help(HELP));
        }
        Some(_) if named.as_deref().is_none_or(|named| named == PATH) => {}
        None if named.is_none() => {
            let source = json!({"secret": secret});
            node.put_file(json!({"path": path, "permissions": "0640", "contentFrom": source}))?;
        }
        // This applies even at our path: a file that is not in `files` comes from the image or a
        // command.
        _ => {
            let message = "points to encryption keys other than those of encryptionAtRest";
            return Err(api_server::argument_fault(&node, ARG, message).help(HELP));
        }
    }
    node.default_arg(ARGS, ARG, PATH)
}

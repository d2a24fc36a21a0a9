use std::collections::BTreeSet;

use crate::base::finding::{FieldPath, Finding};
use crate::engine::generators::{Generator, Runs};
use crate::engine::item::{Base, Item};
use crate::engine::template::{Node, Target, Template};
use crate::engine::variables::control_plane::API_SERVER_SANS;

pub(crate) const GENERATOR: Generator = Generator {
    name: "api-server-sans",
    description: "Adds the variable's names to the class's `certSANs`, then sorts the list and \
        removes duplicates. On Nutanix and Docker it always adds `0.0.0.0`, `127.0.0.1` and \
        `localhost`. On Docker it also adds `host.docker.internal`.",
    runs: Runs::Always,
    reads: &[API_SERVER_SANS.definition],
    targets: &[Target::KUBEADM_CONTROL_PLANE],
    apply,
};

const FIELD: &str = "clusterConfiguration.apiServer.certSANs";

fn apply(item: &Item, template: &mut Template) -> Result<(), Finding> {
    let defaults: &[&str] = match item.cluster.provider.name {
        Base::NUTANIX => &["0.0.0.0", "127.0.0.1", "localhost"],
        Base::DOCKER => &["0.0.0.0", "127.0.0.1", "host.docker.internal", "localhost"],
        _ => &[],
    };
    let mut names: BTreeSet<String> = defaults.iter().map(ToString::to_string).collect();
    if let Some(extra) = item.get(&API_SERVER_SANS) {
        names.extend(extra.0.iter().cloned());
    }
    if names.is_empty() {
        return Ok(());
    }

    let mut node = Node::of(template);
    for (index, name) in node.list(FIELD)?.iter().enumerate() {
        let not_text = || node.fault(FieldPath::from(FIELD).index(index), "must be a string");
        names.insert(name.as_str().ok_or_else(not_text)?.to_owned());
    }
    node.set_list(FIELD, &Vec::from_iter(names))
}

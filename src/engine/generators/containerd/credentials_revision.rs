use crate::base::finding::Finding;
use crate::engine::generators::{Generator, Runs};
use crate::engine::item::Item;
use crate::engine::template::{File, Node, Target, Template};
use crate::engine::variables::registries::CREDENTIALS_REVISION;

pub(crate) const GENERATOR: Generator = Generator {
    name: "credentials-revision",
    description: "Writes the revision number into a file on each machine, so that changing the \
        number replaces the machines. This is needed because a machine reads a registry's \
        password and CA only when it is created.",
    runs: Runs::WhenSet,
    reads: &[CREDENTIALS_REVISION.definition],
    targets: Target::NODES,
    apply,
};

const PATH: &str = "/etc/topopatch/registry-credentials-revision";

fn apply(item: &Item, template: &mut Template) -> Result<(), Finding> {
    let Some(revision) = item.get(&CREDENTIALS_REVISION) else {
        return Ok(());
    };
    let content = format!("{}\n", revision.0);
    let file = File::new(PATH, "0644", &content);
    Node::of(template).add_file(CREDENTIALS_REVISION.definition.path, file)
}

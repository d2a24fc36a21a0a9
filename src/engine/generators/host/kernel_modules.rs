use crate::base::finding::Finding;
use crate::engine::generators::{Generator, Runs};
use crate::engine::item::Item;
use crate::engine::template::{File, Node, Target, Template};
use crate::engine::variables::host::KERNEL_MODULES;

pub(crate) const GENERATOR: Generator = Generator {
    name: "kernel-modules",
    description: "Loads the kernel modules before the node joins, and lists them in \
        `/etc/modules-load.d` for later boots. If a module is missing, the node does not join.",
    runs: Runs::WhenSet,
    reads: &[KERNEL_MODULES.definition],
    targets: Target::NODES,
    apply,
};

const PATH: &str = "/etc/modules-load.d/topopatch.conf";

fn apply(item: &Item, template: &mut Template) -> Result<(), Finding> {
    let Some(modules) = item
        .get(&KERNEL_MODULES)
        .filter(|modules| !modules.0.is_empty())
    else {
        return Ok(());
    };
    let mut node = Node::of(template);
    let content = modules.0.join("\n") + "\n";
    node.add_file(
        KERNEL_MODULES.definition.path,
        File::new(PATH, "0644", &content),
    )?;
    node.run_before(&format!("modprobe -a {}", modules.0.join(" ")))
}

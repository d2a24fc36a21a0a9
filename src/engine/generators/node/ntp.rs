use crate::base::finding::Finding;
use crate::base::scalars::{Host, PastedText};
use crate::engine::generators::{Generator, Runs};
use crate::engine::item::Item;
use crate::engine::template::{Node, Target, Template};
use crate::engine::variables::node::NTP;

pub(crate) const GENERATOR: Generator = Generator {
    name: "ntp",
    description: "Turns on time synchronisation. The variable's servers replace any servers that \
        the class sets.",
    runs: Runs::WhenSet,
    reads: &[NTP.definition],
    targets: Target::NODES,
    apply,
};

fn apply(item: &Item, template: &mut Template) -> Result<(), Finding> {
    let Some(ntp) = item.get(&NTP) else {
        return Ok(());
    };
    let mut node = Node::of(template);
    // Ignition's servers go straight into ntp.conf. YAML would misread `2001:db8::`.
    let pasted = |server: &Host| {
        if node.is_ignition() {
            server.as_str().to_owned()
        } else {
            PastedText::from(server).as_yaml_scalar().into_owned()
        }
    };
    let servers: Vec<_> = ntp.servers.iter().map(pasted).collect();
    node.set("ntp.enabled", true)?;
    node.set_list("ntp.servers", &servers)
}

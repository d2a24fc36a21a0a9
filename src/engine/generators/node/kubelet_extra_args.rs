use crate::base::finding::{FieldPath, Finding};
use crate::engine::generators::flags::{self, KUBELET};
use crate::engine::generators::{Generator, Runs};
use crate::engine::item::Item;
use crate::engine::template::{Node, Target, Template};
use crate::engine::variables::flags::KUBELET_ARGS;

pub(crate) const GENERATOR: Generator = Generator {
    name: "kubelet-extra-args",
    description: "Adds flags to the kubelet. Each replaces the class's flag with the same name. A \
        flag is refused if another variable sets it, or if the Kubernetes version has removed \
        it.",
    runs: Runs::WhenSet,
    reads: &[KUBELET_ARGS.definition],
    targets: Target::NODES,
    apply,
};

fn apply(item: &Item, template: &mut Template) -> Result<(), Finding> {
    let mut node = Node::of(template);
    for (flag, value) in item.get(&KUBELET_ARGS).into_iter().flat_map(|args| &args.0) {
        flags::check(item, &KUBELET_ARGS, KUBELET, flag)?;
        let value = value.as_str();
        if !stays_text(value) {
            let message = "cannot hold white space, a quote, a backslash, $, ` or a % before \
                anything but a comma, or end in a colon, because it is pasted into a systemd \
                unit";
            return Err(item.refuse(&KUBELET_ARGS, FieldPath::default().key(flag), message));
        }
        node.update_kubelet_flag(flag, |_| Some(value.to_owned()))?;
    }
    Ok(())
}

fn stays_text(value: &str) -> bool {
    let is_safe = |c: char| c.is_ascii_graphic() && !"'\"\\$`".contains(c);
    let mut after_percent = value.split('%').skip(1);
    value.chars().all(is_safe)
        && !value.ends_with(':')
        && !value.contains("%%")
        && after_percent.all(|rest| rest.is_empty() || rest.starts_with(','))
}

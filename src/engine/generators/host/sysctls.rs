use crate::base::finding::{FieldPath, Finding};
use crate::engine::generators::node::kubelet_host::KERNEL_SETTINGS;
use crate::engine::generators::{Generator, Runs};
use crate::engine::item::Item;
use crate::engine::template::{Node, Target, Template, verbatim};
use crate::engine::variables::host::SYSCTLS;

pub(crate) const GENERATOR: Generator = Generator {
    name: "sysctls",
    description: "Applies the kernel settings before the node joins, and writes them to \
        `/etc/sysctl.d` for later boots. If the kernel rejects a setting, the node does not \
        join. A value that the kubelet would reset is refused.",
    runs: Runs::WhenSet,
    reads: &[SYSCTLS.definition],
    targets: Target::NODES,
    apply,
};

/// This name sorts after the `99-sysctl.conf` and `99-kubernetes-cri.conf` of the usual images.
const PATH: &str = "/etc/sysctl.d/99-topopatch.conf";

fn apply(item: &Item, template: &mut Template) -> Result<(), Finding> {
    let Some(sysctls) = item.get(&SYSCTLS).filter(|sysctls| !sysctls.0.is_empty()) else {
        return Ok(());
    };
    let mut lines = Vec::new();
    for (name, value) in &sysctls.0 {
        let refuse =
            |message: &str| Err(item.refuse(&SYSCTLS, FieldPath::default().key(name), message));
        let value = value.as_str().trim();
        if !is_name(name) {
            return refuse("must be the name of a kernel setting, such as vm.max_map_count");
        }
        if value.is_empty() {
            return refuse("must not be empty");
        }
        let mut of_kubelet = KERNEL_SETTINGS
            .content
            .lines()
            .filter_map(|line| line.split_once(" = "));
        if let Some((_, demanded)) =
            of_kubelet.find(|(own, demanded)| *own == name.replace('/', ".") && *demanded != value)
        {
            return refuse(&format!(
                "must be {demanded}, because the kubelet requires that value"
            ));
        }
        lines.push(format!("{name} = {value}\n"));
    }
    let mut node = Node::of(template);
    node.add_file(
        SYSCTLS.definition.path,
        verbatim::file(PATH, "0644", &lines.concat()),
    )?;
    node.run_before(&format!("sysctl -p {PATH}"))
}

fn is_name(name: &str) -> bool {
    let is_step = |step: &str| {
        !step.is_empty()
            && step
                .chars()
                .all(|c| c.is_ascii_alphanumeric() || "_-".contains(c))
    };
    name.starts_with(|c: char| c.is_ascii_lowercase())
        && name.contains(['.', '/'])
        && name.split(['.', '/']).all(is_step)
}

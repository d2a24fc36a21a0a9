use serde_json::Value;

use crate::base::finding::{FieldPath, Finding};
use crate::engine::generators::{Generator, Runs};
use crate::engine::item::Item;
use crate::engine::template::{Bootstrap, Node, Target, Template, verbatim};
use crate::engine::variables::Variable;
use crate::engine::variables::host::{POST_COMMANDS, PRE_COMMANDS};

pub(crate) const GENERATOR: Generator = Generator {
    name: "commands",
    description: "Adds the Cluster's commands after those of the class and of every other \
        generator. If a command fails, the boot script stops. `postKubeadmCommands` is refused \
        under nodeadm, which has no such step.",
    runs: Runs::WhenSet,
    reads: &[PRE_COMMANDS.definition, POST_COMMANDS.definition],
    targets: Target::NODES,
    apply,
};

fn apply(item: &Item, template: &mut Template) -> Result<(), Finding> {
    let mut node = Node::of(template);
    if let Some(commands) = item.get(&PRE_COMMANDS) {
        let list = node.commands_before();
        append(&mut node, list, wrapped(item, &PRE_COMMANDS, &commands.0)?)?;
    }
    let Some(commands) = item
        .get(&POST_COMMANDS)
        .filter(|commands| !commands.0.is_empty())
    else {
        return Ok(());
    };
    let list = match node.bootstrap() {
        Bootstrap::Kubeadm => "postKubeadmCommands",
        Bootstrap::EksConfig => "postBootstrapCommands",
        Bootstrap::Nodeadm => {
            let message =
                "cannot be applied to a NodeadmConfigTemplate, which runs no command after nodeadm";
            let help = "start a systemd unit that is ordered after kubelet.service, with files \
                and preKubeadmCommands";
            return Err(item.refuse(&POST_COMMANDS, "", message).help(help));
        }
    };
    append(&mut node, list, wrapped(item, &POST_COMMANDS, &commands.0)?)
}

fn wrapped<T>(
    item: &Item,
    variable: &Variable<T>,
    commands: &[String],
) -> Result<Vec<Value>, Finding> {
    let wrap = |(index, command): (usize, &String)| {
        if command.trim().is_empty() || command.contains('\0') {
            let message = "must be a command, with no NUL character";
            return Err(item.refuse(variable, FieldPath::default().index(index), message));
        }
        Ok(verbatim::command(command).into())
    };
    commands.iter().enumerate().map(wrap).collect()
}

/// A repeated command must run again, so the commands are appended without removing duplicates.
fn append(node: &mut Node, list: &str, commands: Vec<Value>) -> Result<(), Finding> {
    let present = node.list(list)?;
    if present.ends_with(&commands) {
        return Ok(());
    }
    node.set(list, [present.to_vec(), commands].concat())
}

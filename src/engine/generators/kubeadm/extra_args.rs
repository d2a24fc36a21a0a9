use itertools::Itertools;

use super::api_server::{ARGS, literal};
use crate::base::finding::{FieldPath, Finding};
use crate::engine::generators::flags::{self, API_SERVER, CONTROLLER_MANAGER, ETCD, SCHEDULER};
use crate::engine::generators::{Generator, Runs};
use crate::engine::item::Item;
use crate::engine::template::{Node, Target, Template};
use crate::engine::variables::etcd::{EXTERNAL, MANAGED};
use crate::engine::variables::flags::{
    API_SERVER_ARGS, CONTROLLER_MANAGER_ARGS, ETCD_ARGS, SCHEDULER_ARGS,
};

pub(crate) const GENERATOR: Generator = Generator {
    name: "extra-args",
    description: "Gives flags to the API server, the controller manager, the scheduler and etcd. \
                  Each replaces the class's flag of that name, but `enable-admission-plugins` adds \
                  to it. A flag that another variable sets is refused, and so is one that the \
                  Kubernetes version has removed.",
    runs: Runs::WhenSet,
    reads: &[
        API_SERVER_ARGS.definition,
        CONTROLLER_MANAGER_ARGS.definition,
        SCHEDULER_ARGS.definition,
        ETCD_ARGS.definition,
    ],
    targets: &[Target::KUBEADM_CONTROL_PLANE],
    apply,
};

const ENABLE: &str = "enable-admission-plugins";
const DISABLE: &str = "disable-admission-plugins";

fn apply(item: &Item, template: &mut Template) -> Result<(), Finding> {
    let mut node = Node::of(template);
    let has_own_etcd = item.is_set(&EXTERNAL.definition)
        || item.is_set(&MANAGED.definition)
        || node.get("clusterConfiguration.etcd.external").is_some();
    if has_own_etcd && item.get(&ETCD_ARGS).is_some_and(|args| !args.0.is_empty()) {
        let message = "cannot be set, because etcd does not run on the control plane's machines";
        return Err(item.refuse(&ETCD_ARGS, "", message));
    }
    for (variable, component, path) in [
        (&API_SERVER_ARGS, API_SERVER, ARGS),
        (
            &CONTROLLER_MANAGER_ARGS,
            CONTROLLER_MANAGER,
            "clusterConfiguration.controllerManager.extraArgs",
        ),
        (
            &SCHEDULER_ARGS,
            SCHEDULER,
            "clusterConfiguration.scheduler.extraArgs",
        ),
        (
            &ETCD_ARGS,
            ETCD,
            "clusterConfiguration.etcd.local.extraArgs",
        ),
    ] {
        for (flag, value) in item.get(variable).into_iter().flat_map(|args| &args.0) {
            flags::check(item, variable, component, flag)?;
            let mut value = literal(value.as_str());
            if component == API_SERVER && flag == ENABLE {
                let all = enabled(&node).chain(plugins(&value)).unique().join(",");
                value = all.into();
            }
            node.set_arg(path, flag, &value)?;
        }
    }
    check_plugins(item, &node)
}

/// Setting the flag displaces kubeadm's own value, which keeps kubelets to their own Nodes.
fn enabled<'a>(node: &'a Node) -> impl Iterator<Item = &'a str> {
    plugins(node.arg(ARGS, ENABLE).unwrap_or("NodeRestriction"))
}

fn plugins(list: &str) -> impl Iterator<Item = &str> {
    list.split(',')
        .map(str::trim)
        .filter(|name| !name.is_empty())
}

/// The API server does not start with a plugin that is in both lists.
fn check_plugins(item: &Item, node: &Node) -> Result<(), Finding> {
    let is_given = |flag: &&str| {
        item.get(&API_SERVER_ARGS)
            .is_some_and(|args| args.0.contains_key(*flag))
    };
    let mut disabled = plugins(node.arg(ARGS, DISABLE).unwrap_or_default());
    let both = disabled.find(|name| enabled(node).contains(name));
    match both.zip([DISABLE, ENABLE].into_iter().find(is_given)) {
        Some((name, flag)) => Err(item.refuse(
            &API_SERVER_ARGS,
            FieldPath::default().key(flag),
            format!("leaves {name} both enabled and disabled"),
        )),
        None => Ok(()),
    }
}

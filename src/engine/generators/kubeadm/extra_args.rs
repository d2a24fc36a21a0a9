use std::path::Path;

use itertools::Itertools;

use super::api_server::{ARGS, Volume, literal};
use crate::base::finding::{FieldPath, Finding};
use crate::base::scalars::fingerprint;
use crate::engine::generators::flags::{self, API_SERVER, CONTROLLER_MANAGER, ETCD, SCHEDULER};
use crate::engine::generators::{Generator, Runs};
use crate::engine::item::Item;
use crate::engine::template::{Node, Target, Template};
use crate::engine::variables::etcd::{EXTERNAL, MANAGED};
use crate::engine::variables::flags::{
    API_SERVER_ARGS, CONTROLLER_MANAGER_ARGS, ETCD_ARGS, SCHEDULER_ARGS,
};
use crate::engine::variables::host::FILES;

pub(crate) const GENERATOR: Generator = Generator {
    name: "extra-args",
    description: "Adds flags to the API server, the controller manager, the scheduler and etcd. \
        Each replaces the class's flag with the same name, except that \
        `enable-admission-plugins` adds to the class's list. A flag is refused if another \
        variable sets it, or if the Kubernetes version has removed it. If a flag's value is the \
        path of one of the Cluster's `files`, that file is mounted into the component. The \
        directory of `audit-log-path` is mounted too.",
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
            mount(item, &mut node, component, flag, value.as_str())?;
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

/// Mounts the path that a flag names into the static Pod, if the path is one of the Cluster's files
/// or the audit log.
fn mount(
    item: &Item,
    node: &mut Node,
    component: &str,
    flag: &str,
    value: &str,
) -> Result<(), Finding> {
    let is_file = item
        .get(&FILES)
        .is_some_and(|files| files.0.iter().any(|file| file.path.0 == value));
    let path = Path::new(value);
    let (wanted, path_type) = match path.parent() {
        _ if is_file => (path, "File"),
        Some(folder) if component == API_SERVER && flag == "audit-log-path" && value != "-" => {
            if !path.is_absolute() || folder.iter().count() < 3 {
                let message =
                    "must be `-`, or a file in a folder of its own such as /var/log/audit";
                return Err(item.refuse(&API_SERVER_ARGS, FieldPath::default().key(flag), message));
            }
            (folder, "DirectoryOrCreate")
        }
        _ => return Ok(()),
    };
    // kubeadm mounts these, or `audit-policy` does.
    let given: &[&str] = match component {
        ETCD => &["/etc/kubernetes/pki/etcd"],
        SCHEDULER => &[],
        _ if is_file => &["/etc/kubernetes/pki"],
        _ => &["/var/log/audit"],
    };
    let volumes = format!("clusterConfiguration.{component}.extraVolumes");
    let of_class = node
        .list(&volumes)?
        .iter()
        .filter_map(|volume| volume["mountPath"].as_str());
    if of_class
        .chain(given.iter().copied())
        .any(|mounted| wanted.starts_with(mounted))
    {
        return Ok(());
    }
    if component == ETCD {
        let message = "names a file that etcd cannot see; put it under /etc/kubernetes/pki/etcd";
        return Err(item.refuse(&ETCD_ARGS, FieldPath::default().key(flag), message));
    }
    let wanted = &wanted.to_string_lossy();
    let volume = Volume {
        name: &format!("topopatch-{}", fingerprint(wanted.as_bytes())),
        host_path: wanted,
        mount_path: wanted,
        path_type,
        read_only: is_file,
    };
    node.upsert(&volumes, &["name"], volume)
}

/// Setting the flag replaces kubeadm's default, `NodeRestriction`, which limits kubelets to their
/// own Nodes.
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

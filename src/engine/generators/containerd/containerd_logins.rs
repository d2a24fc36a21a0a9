//! The logins that containerd holds itself, from version 2 of the handlers.
//!
//! kubeadm's images and `pause` are not pulled through the kubelet, so they get no login from it.
//! Also, containerd offers a login from the kubelet to every host that it tries, so the mirror's
//! login would reach the public registry of any image that the mirror lacks.
//!
//! A mirror gets its login in two ways. A header in `hosts.toml` is always sent, but a registry
//! that accepts only tokens ignores it. `registry.configs` can fetch a token, but applies only if
//! the kubelet supplies no login.

use std::collections::BTreeMap;

use super::credential_plugin::Plugin;
use super::registries::{DOCKER_HUB, DOCKER_HUB_HOST, Registry};
use crate::base::finding::Finding;
use crate::engine::generators::node::http_proxy::KUBELET_DROP_IN;
use crate::engine::item::Item;
use crate::engine::template::{Bootstrap, File, Node};
use crate::engine::variables::INVALID_VARIABLE;
use crate::engine::variables::registries::IMAGE_REPOSITORY;

pub(super) const SCRIPT: File = File {
    path: "/etc/topopatch/containerd/logins.sh",
    permissions: "0700",
    content: include_str!("containerd_logins.sh"),
};

/// The line of a `hosts.toml` that the script fills in.
pub(super) const HEADER: &str = r#"authorization = "" # The mirror's login"#;

const UNIT: &str = "topopatch-mirror-login";
/// Google's tokens may have only five minutes left.
const TIMER: &str = "[Timer]\nOnBootSec=0\nOnUnitActiveSec=4min\nAccuracySec=10s\n\n\
                     [Install]\nWantedBy=timers.target\n";

/// Gives containerd the logins from Secrets. It must come before containerd's fragments are merged.
pub(super) fn add(
    item: &Item,
    node: &mut Node,
    cause: &str,
    registries: &[Registry],
) -> Result<(), Finding> {
    let mut tasks = Vec::new();
    // The EKS images write containerd's configuration after our commands have run.
    if node.bootstrap() == Bootstrap::Kubeadm {
        let hosts = by_host(registries, &system_repositories(item, node))?;
        let entries = hosts
            .iter()
            .map(|(host, registry)| format!(" '{host}={}'", registry.url.locator()));
        tasks.extend((!hosts.is_empty()).then(|| format!("hosts{}", entries.collect::<String>())));
    }
    let mirror = registries.iter().find(|r| r.is_mirror && r.login.is_some());
    tasks.extend(mirror.map(|mirror| format!("mirror '{}'", mirror.url.locator())));
    for task in tasks {
        node.add_file(cause, SCRIPT)?;
        node.run_before(&format!("/bin/bash {} {task}", SCRIPT.path))?;
    }
    Ok(())
}

/// Keeps a mirror's header filled with the short-lived token of the machine's identity. `plugin`
/// must be in `folder` before this runs.
pub(super) fn renew(
    node: &mut Node,
    cause: &str,
    mirror: &Registry,
    plugin: Plugin,
    folder: &str,
) -> Result<(), Finding> {
    let service = format!(
        "[Unit]\nWants=network-online.target\nAfter=network-online.target\n\n\
         [Service]\nType=oneshot\nExecStart=/bin/bash {} mirror {} {folder}{} {}\n",
        SCRIPT.path,
        mirror.url.locator(),
        plugin.binary(),
        plugin.args().join(" "),
    );
    let proxy = node
        .file(KUBELET_DROP_IN)?
        .and_then(|(_, file)| Some(file["content"].as_str()?.to_owned()));
    let units = [
        ("service", "0644", Some(service.as_str())),
        ("service.d/http-proxy.conf", "0640", proxy.as_deref()),
        ("timer", "0644", Some(TIMER)),
    ];
    for (suffix, permissions, content) in units {
        if let Some(content) = content {
            let path = format!("/etc/systemd/system/{UNIT}.{suffix}");
            node.add_file(cause, File::new(&path, permissions, content))?;
        }
    }
    node.add_file(cause, SCRIPT)?;
    node.run_before(&format!(
        "systemctl daemon-reload && systemctl start {UNIT} && systemctl enable --now {UNIT}.timer"
    ))
}

/// The repositories that kubeadm takes its images from.
pub(super) fn system_repositories(item: &Item, node: &Node) -> Vec<String> {
    let of_class = |field| node.get(field)?.as_str().filter(|text| !text.is_empty());
    let main = item
        .get(&IMAGE_REPOSITORY)
        .map(|repository| repository.0.as_str());
    let main = main.or(of_class("clusterConfiguration.imageRepository"));
    let others = [
        "clusterConfiguration.etcd.local.imageRepository",
        "clusterConfiguration.dns.imageRepository",
    ];
    let all = [main.unwrap_or("registry.k8s.io")]
        .into_iter()
        .chain(others.into_iter().filter_map(of_class));
    all.map(str::to_owned).collect()
}

/// containerd has one login for a whole host. A login that is limited to a path is therefore used
/// only if it belongs to the mirror, or if kubeadm's images are under that path.
fn by_host<'r>(
    registries: &'r [Registry<'r>],
    repositories: &[String],
) -> Result<BTreeMap<String, &'r Registry<'r>>, Finding> {
    let with_login = || {
        registries
            .iter()
            .filter(|registry| registry.login.is_some())
    };
    let of_repositories = repositories.iter().filter_map(|repository| {
        let holders = with_login().filter(|registry| registry.holds(repository));
        Some((
            repository.split('/').next()?,
            holders.max_by_key(|registry| registry.url.locator().len())?,
        ))
    });
    let mirrors = with_login()
        .filter(|r| r.is_mirror)
        .map(|r| (r.url.host(), r));
    let mut hosts = BTreeMap::new();
    let name = |host: &str| {
        if host == DOCKER_HUB {
            DOCKER_HUB_HOST
        } else {
            host
        }
        .to_owned()
    };
    for (host, registry) in mirrors.chain(of_repositories) {
        let first = *hosts.entry(name(host)).or_insert(registry);
        if first.login != registry.login {
            let message = format!(
                "kubeadm's images need a second login for {host}, but containerd keeps only one \
                 login for each host"
            );
            let help = format!(
                "use the same Secret as the entry for {}",
                first.url.locator()
            );
            return Err(INVALID_VARIABLE
                .at(registry.secret_place(), message)
                .help(help));
        }
    }
    for registry in
        with_login().filter(|r| r.url.locator() == r.url.host() && !r.url.has_wildcard())
    {
        hosts.entry(name(registry.url.host())).or_insert(registry);
    }
    Ok(hosts)
}

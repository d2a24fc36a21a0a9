use std::collections::BTreeMap;

use serde::{Serialize, Serializer};

use super::containerd_apply::add_fragment;
use super::containerd_logins;
use super::registries::{
    self, DOCKER_HUB, HOSTS_FOLDER, Registry, docker_hub_alias, file_from_secret,
};
use crate::base::finding::Finding;
use crate::base::scalars::RegistryUrl;
use crate::engine::generators::{Generator, Runs};
use crate::engine::item::Item;
use crate::engine::template::{Bootstrap, File, Node, Target, Template};
use crate::engine::variables::registries::{IMAGE_REGISTRIES, MIRROR, REGISTRY_ADDON};
use crate::engine::variables::secret_keys::Key;
use crate::engine::variables::{Config, Root};

pub(crate) const GENERATOR: Generator = Generator {
    name: "registry-mirrors",
    description: "Writes containerd's registry configuration in `/etc/containerd/certs.d`. \
        containerd tries the global mirror first, then the registry add-on, and then the image's \
        own registry. If a registry's Secret has a `ca.crt`, containerd trusts that CA for the \
        registry's host. On kubeadm nodes the generator also points containerd at that \
        directory, which EKS images already read. From `-v2`, a script gives containerd the \
        logins for the mirror and for kubeadm's images, and each CA is read from a copy of its \
        Secret.",
    runs: Runs::WhenSet,
    reads: &[
        MIRROR.definition,
        IMAGE_REGISTRIES.definition,
        REGISTRY_ADDON.definition,
    ],
    targets: Target::NODES,
    apply,
};

const FRAGMENT: &str = include_str!("registry_mirrors.toml");

#[derive(Default)]
struct Hosts {
    /// In the order in which containerd tries them.
    mirrors: Vec<RegistryUrl>,
    /// The Secret with each host's CA.
    cas: BTreeMap<String, String>,
    /// The mirror that gets a header with its login.
    authorized: Option<RegistryUrl>,
}

#[derive(Serialize)]
struct HostsFile<'a> {
    /// The image's own registry, which comes last. With a CA it speaks HTTPS, even on loopback.
    server: Option<String>,
    ca: Option<String>,
    /// containerd 1.6 ignores a file without this table, so it is written even when empty.
    #[serde(serialize_with = "in_order")]
    host: Vec<(&'a str, Mirror)>,
}

#[derive(Serialize)]
struct Mirror {
    capabilities: [&'static str; 2],
    ca: Option<String>,
    override_path: bool,
    header: Option<Header>,
}

/// The header is empty until the node's script fills it in.
#[derive(Default, Serialize)]
struct Header {
    authorization: &'static str,
}

fn apply(item: &Item, template: &mut Template) -> Result<(), Finding> {
    let Some(config) = item.config(Root::Cluster) else {
        return Ok(());
    };
    let mut registries = registries::recorded(config, &item.cluster.builtin)?;
    registries.sort_by_key(|registry| !registry.is_mirror);
    let hosts = Hosts::of(item, config, &registries)?;
    let mut node = Node::of(template);
    let cause = &GENERATOR.cause(item);
    if item.since(2) {
        containerd_logins::add(item, &mut node, cause, &registries)?;
    }
    if hosts.mirrors.is_empty() && hosts.cas.is_empty() {
        return Ok(());
    }
    if !hosts.mirrors.is_empty() {
        put_hosts_file(&mut node, cause, "_default", &hosts.file_for("_default"))?;
    }
    for (host, secret) in &hosts.cas {
        let copy = item
            .since(2)
            .then(|| registries::ca_copy(&item.cluster.builtin.name, secret));
        let secret = copy.as_ref().unwrap_or(secret);
        node.add_file(
            cause,
            file_from_secret(&ca_path(host), secret, Key::Ca.name()),
        )?;
        // containerd reads `_default` only for a host that has no folder of its own.
        let file = hosts.file_for(host);
        let alias = docker_hub_alias(host).into_iter();
        let alias = alias.filter(|alias| !hosts.cas.contains_key(*alias));
        for name in [host.as_str()].into_iter().chain(alias) {
            put_hosts_file(&mut node, cause, name, &file)?;
        }
    }
    match node.bootstrap() {
        Bootstrap::Kubeadm => add_fragment(template, "registry-config.toml", FRAGMENT),
        Bootstrap::EksConfig | Bootstrap::Nodeadm => Ok(()),
    }
}

impl Hosts {
    /// The mirror is the first of `registries`.
    fn of(item: &Item, config: &Config, registries: &[Registry]) -> Result<Self, Finding> {
        let mut hosts = Self::default();
        let cluster = &item.cluster.builtin;
        for registry in registries {
            hosts.add(registry.url, registry.is_mirror, registry.ca);
            if registry.is_mirror && registry.logs_in() && item.since(2) {
                hosts.authorized = Some(registry.url.clone());
            }
        }
        if let Some((secret, _)) = registries::addon_secret(config, cluster) {
            let url = registries::addon_url(cluster).ok_or_else(|| {
                let message = "needs the first range in spec.clusterNetwork.services.cidrBlocks \
                    to have at least 32 addresses";
                item.refuse(&REGISTRY_ADDON, "", message)
            })?;
            hosts.add(&url, true, Some(&secret));
        }
        Ok(hosts)
    }

    /// Entries with the same host all use the CA of the first entry.
    fn add(&mut self, url: &RegistryUrl, is_mirror: bool, ca: Option<&str>) {
        if is_mirror && !self.mirrors.contains(url) {
            self.mirrors.push(url.clone());
        }
        if let Some(secret) = ca {
            let entry = self.cas.entry(url.host().to_owned());
            entry.or_insert_with(|| secret.to_owned());
        }
    }

    /// If an image's name already has a mirror's host, that mirror is not tried again with a second
    /// prefix.
    fn file_for(&self, host: &str) -> HostsFile<'_> {
        let ca = |host: &str| self.cas.contains_key(host).then(|| ca_path(host));
        let others = self.mirrors.iter().filter(|url| url.host() != host);
        let mirrors = others.map(|url| {
            let mirror = Mirror {
                capabilities: ["pull", "resolve"],
                ca: ca(url.host()),
                override_path: true,
                header: (self.authorized.as_ref() == Some(url)).then(Header::default),
            };
            (url.endpoint(), mirror)
        });
        // containerd knows the host behind Docker Hub's name.
        let has_server = self.cas.contains_key(host) && host != DOCKER_HUB;
        HostsFile {
            server: has_server.then(|| format!("https://{host}")),
            ca: ca(host),
            host: mirrors.collect(),
        }
    }
}

fn ca_path(host: &str) -> String {
    format!("{HOSTS_FOLDER}/{host}/ca.crt")
}

fn put_hosts_file(
    node: &mut Node,
    cause: &str,
    host: &str,
    file: &HostsFile,
) -> Result<(), Finding> {
    let content = toml::to_string(file).map_err(|e| node.fault("files".into(), e.to_string()))?;
    node.add_file(
        cause,
        File {
            path: &format!("{HOSTS_FOLDER}/{host}/hosts.toml"),
            permissions: "0600",
            content: &content.replace(r#"authorization = """#, containerd_logins::HEADER),
        },
    )
}

fn in_order<S: Serializer>(mirrors: &[(&str, Mirror)], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_map(mirrors.iter().map(|(url, mirror)| (url, mirror)))
}

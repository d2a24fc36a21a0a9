//! What the registry variables mean, for the generators and for the Secrets that they refer to.

use std::collections::BTreeMap;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use aws_lc_rs::digest::{SHA256, digest};
use data_encoding::HEXLOWER;
use ipnet::IpNet;
use serde_json::{Value, json};

use super::credential_plugin::{Plugin, matches};
use crate::base::finding::{FieldPath, Finding, Place};
use crate::base::scalars::RegistryUrl;
use crate::engine::variables::NetworkBuiltin;
use crate::engine::variables::registries::{IMAGE_REGISTRIES, MIRROR, REGISTRY_ADDON};
use crate::engine::variables::secret_keys::{self, Key, Record, SECRET_KEYS_NOT_RECORDED};
use crate::engine::variables::{ClusterBuiltin, Config, INVALID_VARIABLE, Variable};

/// The offset of the registry add-on's Service address in the Cluster's first service range.
const ADDON_OFFSET: u8 = 20;

/// The prefix of the names of Docker Hub's images.
pub(super) const DOCKER_HUB: &str = "docker.io";
pub(super) const DOCKER_HUB_HOST: &str = "registry-1.docker.io";

/// Where containerd looks up how to reach each host.
pub(crate) const HOSTS_FOLDER: &str = "/etc/containerd/certs.d";

/// A registry as its variable names it.
pub(crate) struct Registry<'a> {
    pub(crate) url: &'a RegistryUrl,
    pub(crate) secret: Option<&'a str>,
    pub(crate) is_mirror: bool,
    /// The Secret's name, if the Cluster's annotation says that the Secret has a login.
    pub(crate) login: Option<&'a str>,
    /// The Secret's name, if the Cluster's annotation says that the Secret has a CA.
    pub(crate) ca: Option<&'a str>,
    config: &'a Config,
    field: FieldPath,
}

impl Registry<'_> {
    pub(crate) fn place(&self, field: &str) -> Place {
        self.config.place(self.field.clone().join(field))
    }

    pub(crate) fn secret_place(&self) -> Place {
        self.place("credentials.secretRef.name")
    }

    /// The prefixes of the registry's image names. For Docker Hub, the prefix differs from the
    /// host.
    pub(crate) fn image_prefixes(&self) -> impl Iterator<Item = String> + use<> {
        let locator = self.url.locator();
        let alias = docker_hub_alias(self.url.host());
        let alias = alias.map(|alias| locator.replacen(self.url.host(), alias, 1));
        [locator.to_owned()].into_iter().chain(alias)
    }

    /// Whether the images of `repository` are among the registry's.
    pub(crate) fn holds(&self, repository: &str) -> bool {
        self.image_prefixes().any(|prefix| {
            let (mut wanted, mut steps) = (prefix.split('/'), repository.split('/'));
            let hosts = wanted.next().zip(steps.next());
            hosts.is_some_and(|(pattern, host)| matches(pattern, host))
                && wanted.all(|step| steps.next() == Some(step))
        })
    }

    /// The plugin that gives the kubelet its login. A login from a Secret takes precedence over a
    /// cloud identity.
    pub(super) fn plugin(&self) -> Option<Plugin> {
        let login = self.login.map(|_| Plugin::Static);
        login.or_else(|| Plugin::of_cloud(self.url.host()))
    }

    pub(crate) fn logs_in(&self) -> bool {
        self.plugin().is_some()
    }
}

pub(super) fn docker_hub_alias(host: &str) -> Option<&'static str> {
    (host == DOCKER_HUB_HOST).then_some(DOCKER_HUB)
}

/// The entries of `imageRegistries` and then the mirror, with no login or CA yet.
pub(crate) fn named(config: &Config) -> Vec<Registry<'_>> {
    let listed = config.cluster_value(&IMAGE_REGISTRIES).into_iter();
    let listed = listed.flat_map(|list| list.0.iter().enumerate());
    let listed = listed.map(|(n, entry)| (entry, field(&IMAGE_REGISTRIES).index(n), false));
    let mirror = config.cluster_value(&MIRROR);
    let mirror = mirror.map(|mirror| (&mirror.0, field(&MIRROR), true));
    let all = listed.chain(mirror).map(|(entry, field, is_mirror)| {
        let secret = entry
            .credentials
            .as_ref()
            .and_then(|c| c.secret_ref.as_ref());
        Registry {
            url: &entry.url,
            secret: secret.map(|secret| secret.name.as_str()),
            is_mirror,
            login: None,
            ca: None,
            config,
            field,
        }
    });
    all.collect()
}

/// Like [`named`], but fills in each login and CA from the Cluster's annotation of Secret keys.
pub(crate) fn recorded<'a>(
    config: &'a Config,
    cluster: &ClusterBuiltin,
) -> Result<Vec<Registry<'a>>, Finding> {
    let mut registries = named(config);
    if registries.iter().any(|registry| registry.secret.is_some()) {
        let record = Record::of(cluster)?;
        require_entries(&registries, &record, cluster)?;
        for registry in &mut registries {
            let Some((name, keys)) = registry.secret.and_then(|s| record.0.get_key_value(s)) else {
                continue;
            };
            if let Some(fault) = secret_keys::fault(keys) {
                let annotation = secret_keys::ANNOTATION;
                let message =
                    format!("according to the annotation {annotation}, Secret {name:?} {fault}");
                return Err(INVALID_VARIABLE.at(registry.secret_place(), message));
            }
            registry.login = registry.secret.filter(|_| keys.contains(&Key::Password));
            registry.ca = registry.secret.filter(|_| keys.contains(&Key::Ca));
        }
    }
    let needs_one_host = |r: &&Registry| r.url.has_wildcard() && (r.is_mirror || r.ca.is_some());
    if let Some(registry) = registries.iter().find(needs_one_host) {
        let message =
            "must name a single host, because containerd does not accept * for a mirror or a CA";
        return Err(INVALID_VARIABLE.of_field(registry.place("url"), message));
    }
    Ok(registries)
}

/// The Secret that has the login for each prefix of image names.
pub(crate) fn logins<'a: 'r, 'r>(
    registries: impl IntoIterator<Item = &'r Registry<'a>>,
) -> Result<BTreeMap<String, &'a str>, Finding> {
    let mut logins = BTreeMap::new();
    for registry in registries {
        let Some(secret) = registry.login else {
            continue;
        };
        for prefix in registry.image_prefixes() {
            let other = *logins.entry(prefix.clone()).or_insert(secret);
            if other != secret {
                let message = format!("{prefix} already has its login from Secret {other:?}");
                let help = "name the same Secret in both places, or give the URLs different paths";
                let finding = INVALID_VARIABLE.at(registry.secret_place(), message);
                return Err(finding.help(help));
            }
        }
    }
    Ok(logins)
}

/// The name of the Secret with the registry add-on's CA, and the place that asks for it.
pub(crate) fn addon_secret(config: &Config, cluster: &ClusterBuiltin) -> Option<(String, Place)> {
    config.cluster_value(&REGISTRY_ADDON)?;
    let name = format!("{}-registry-addon-ca", cluster.name);
    Some((name, config.place(field(&REGISTRY_ADDON))))
}

/// The Secret in which topopatch keeps a copy of the CA in `secret`, so that machines get their
/// bootstrap data even if `secret` is deleted.
pub(crate) fn ca_copy(cluster: &str, secret: &str) -> String {
    let hash = HEXLOWER.encode(digest(&SHA256, secret.as_bytes()).as_ref());
    format!("{cluster}-registry-ca-{hash:.10}")
}

/// Where the registry add-on answers, if the Cluster has a service range with room for it.
pub(super) fn addon_url(cluster: &ClusterBuiltin) -> Option<RegistryUrl> {
    addon_address(&cluster.network).map(RegistryUrl::at)
}

pub(crate) fn addon_address(network: &NetworkBuiltin) -> Option<IpAddr> {
    let range: IpNet = network.services.first()?.parse().ok()?;
    let address = match range.network() {
        IpAddr::V4(base) => {
            Ipv4Addr::from(u32::from(base).checked_add(ADDON_OFFSET.into())?).into()
        }
        IpAddr::V6(base) => IpAddr::from(Ipv6Addr::from(
            u128::from(base).checked_add(ADDON_OFFSET.into())?,
        )),
    };
    range.contains(&address).then_some(address)
}

/// A file that the bootstrap provider fills from a Secret, so that no patch holds its content.
pub(super) fn file_from_secret(path: &str, name: &str, key: &str) -> Value {
    json!({
        "path": path,
        "permissions": "0600",
        "contentFrom": {"secret": {"name": name, "key": key}},
    })
}

fn field<T>(variable: &Variable<T>) -> FieldPath {
    variable.definition.path.into()
}

fn require_entries(
    registries: &[Registry],
    record: &Record,
    cluster: &ClusterBuiltin,
) -> Result<(), Finding> {
    let with_secret = registries.iter().filter_map(|r| Some((r, r.secret?)));
    let mut missing = with_secret.filter(|(_, name)| !record.0.contains_key(*name));
    let Some((first, name)) = missing.next() else {
        return Ok(());
    };
    let mut proposed = record.clone();
    for name in missing.map(|(_, name)| name).chain([name]) {
        proposed.0.insert(name.to_owned(), Key::LOGIN.into());
    }
    let message = format!(
        "waiting for the Cluster's annotation {} to list the keys of Secret {name:?}",
        secret_keys::ANNOTATION
    );
    let help = format!(
        "topopatch adds the annotation once the Secret is usable. If topopatch runs without a \
         kubeconfig, add it yourself, listing which of ca.crt, password and username each Secret \
         has. For Secrets that have only a login, run: {}",
        proposed.command(cluster)
    );
    let finding = SECRET_KEYS_NOT_RECORDED.at(first.secret_place(), message);
    Err(finding.help(help))
}

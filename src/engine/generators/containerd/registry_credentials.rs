use std::collections::BTreeMap;

use itertools::Itertools;
use serde_json::{Value, json};

use super::credential_plugin::{ECR_HOSTS, Plugin, STATIC_LOGINS};
use super::registries::{self, Registry, file_from_secret};
use super::{containerd_logins, dispatcher};
use crate::base::finding::{FieldPath, Finding};
use crate::base::yaml;
use crate::engine::generators::kubeadm::node_registration;
use crate::engine::generators::{Generator, Runs};
use crate::engine::item::Item;
use crate::engine::template::{Bootstrap, File, INIT_FLAGS, Node, Target, Template};
use crate::engine::variables::registries::{CREDENTIAL_PROVIDER_IMAGE, IMAGE_REGISTRIES, MIRROR};
use crate::engine::variables::{INVALID_VARIABLE, Root};

pub(crate) const GENERATOR: Generator = Generator {
    name: "registry-credentials",
    description: "Configures a kubelet credential provider for each registry. The provider uses \
        the login in the registry's Secret or, for ECR, GCR and ACR without a login, the \
        machine's cloud identity. A script installs the providers for those clouds if the node \
        image lacks them. Logins reach the node through the Secret \
        `<cluster>-static-credential-provider-response`. On EKS, the node image's own ECR \
        provider is kept. Under `-v1`, every login goes through `dynamic-credential-provider`, \
        which offers the mirror's login for any image.",
    runs: Runs::WhenSet,
    reads: &[
        IMAGE_REGISTRIES.definition,
        MIRROR.definition,
        CREDENTIAL_PROVIDER_IMAGE.definition,
    ],
    targets: Target::NODES,
    apply,
};

/// The API that the kubelet uses to talk to a credential provider.
pub(crate) const PROVIDER_API: &str = "credentialprovider.kubelet.k8s.io/v1";
/// The entry of the Secret that holds the logins.
pub(crate) const SECRET_KEY: &str = "static-credential-provider";

const DEFAULT_IMAGE: &str = "ghcr.io/mesosphere/dynamic-credential-provider:v0.5.3";
const KUBELET_CONFIG: &str = "/etc/kubernetes/image-credential-provider-config.yaml";
/// The name of a credential provider that is only a script, which prints the logins.
const FROM_SECRET: &str = "topopatch-static-logins";
const SCRIPT: File = File {
    path: "/etc/topopatch/install-kubelet-credential-providers.sh",
    permissions: "0700",
    content: include_str!("registry_credentials.sh"),
};

pub(super) type Served<'a> = (&'a Registry<'a>, Plugin);

pub(crate) fn secret_name(cluster: &str) -> String {
    format!("{cluster}-static-credential-provider-response")
}

fn apply(item: &Item, template: &mut Template) -> Result<(), Finding> {
    let Some(config) = item.config(Root::Cluster) else {
        return Ok(());
    };
    let cluster = &item.cluster.builtin;
    let registries = registries::recorded(config, cluster)?;
    let logins = registries::logins(&registries)?;
    let mut node = Node::of(template);
    // The EKS images keep an ECR provider in a folder of their own. Our providers go into the same
    // folder.
    let (has_ecr, folder) = match node.bootstrap() {
        Bootstrap::Kubeadm => (false, "/etc/kubernetes/image-credential-provider/"),
        Bootstrap::EksConfig | Bootstrap::Nodeadm => (true, "/etc/eks/image-credential-provider/"),
    };
    let mut served = choose_plugins(&registries)?;
    served.retain(|(registry, plugin)| !has_ecr || *plugin != Plugin::Ecr || registry.is_mirror);
    if served.is_empty() {
        return Ok(());
    }

    claim_flag(&mut node, "image-credential-provider-bin-dir", folder)?;
    claim_flag(
        &mut node,
        "image-credential-provider-config",
        KUBELET_CONFIG,
    )?;
    let cause = &GENERATOR.cause(item);
    let ecr = has_ecr.then(|| provider(Plugin::Ecr.binary(), None, &json!(ECR_HOSTS), "12h"));
    let mut plugins: Vec<_> = by_plugin(&served).into_keys().collect();
    let mut binaries = Vec::new();
    if item.since(2) {
        let providers = ecr.into_iter().chain(entries(&served, has_ecr));
        put_yaml(
            &mut node,
            cause,
            KUBELET_CONFIG,
            &provider_config(providers),
        )?;
        if plugins.contains(&Plugin::Static) {
            // The kubelet picks an image's login out of the answer.
            let script = format!("#!/bin/sh\ncat >/dev/null\nexec cat {STATIC_LOGINS}\n");
            node.add_file(
                cause,
                File::new(&[folder, FROM_SECRET].concat(), "0700", &script),
            )?;
        }
        plugins.retain(|plugin| *plugin != Plugin::Static && !(has_ecr && *plugin == Plugin::Ecr));
    } else {
        let providers = ecr.into_iter().chain([dispatcher::entry(&served)]);
        put_yaml(
            &mut node,
            cause,
            KUBELET_CONFIG,
            &provider_config(providers),
        )?;
        put_yaml(
            &mut node,
            cause,
            dispatcher::CONFIG,
            &dispatcher::config(&served, folder),
        )?;
        binaries.push(dispatcher::BINARY);
    }
    if !logins.is_empty() {
        let secret = secret_name(&cluster.name);
        node.add_file(cause, file_from_secret(STATIC_LOGINS, &secret, SECRET_KEY))?;
    }
    binaries.extend(plugins.into_iter().map(Plugin::binary));
    install(item, &mut node, &served, &binaries, folder)?;
    if !item.since(2) {
        return Ok(());
    }
    let by_identity =
        |(registry, plugin): &&Served| registry.is_mirror && *plugin != Plugin::Static;
    if let Some((mirror, plugin)) = served.iter().find(by_identity) {
        containerd_logins::renew(&mut node, cause, mirror, *plugin, folder)?;
    }
    leave_pulls_to_kubelet(item, &mut node, &served)
}

/// A mirror may need no login, and a registry may need only a CA.
fn choose_plugins<'a>(registries: &'a [Registry]) -> Result<Vec<Served<'a>>, Finding> {
    let mut served = Vec::new();
    for registry in registries {
        match registry.plugin() {
            Some(plugin) => served.push((registry, plugin)),
            None if registry.is_mirror || registry.ca.is_some() => {}
            None => {
                let message = "must name a Secret with a login or a CA, since the host is not \
                               ECR, GCR or ACR";
                let finding =
                    INVALID_VARIABLE.of_field(registry.place("credentials.secretRef"), message);
                return Err(finding.help("a public registry needs no entry"));
            }
        }
    }
    Ok(served)
}

/// The kubelet takes only one configuration and one folder, so it would ignore ours if the class
/// named its own.
fn claim_flag(node: &mut Node, name: &str, value: &str) -> Result<(), Finding> {
    node.default_kubelet_flag(name, value)?;
    let at_init = node.arg(INIT_FLAGS, name);
    let mut set = at_init.into_iter().chain(node.kubelet_flag(name));
    if set.all(|set| set.trim_end_matches('/') == value.trim_end_matches('/')) {
        return Ok(());
    }
    let message = format!("sets the kubelet flag {name}, which registry logins need to be {value}");
    let help = "remove the flag from the class, or remove the registries that have a login from \
        the Cluster";
    Err(node.fault(FieldPath::default(), message).help(help))
}

/// Makes the kubelet call each plugin for that plugin's registries.
fn entries(served: &[Served], has_ecr: bool) -> Vec<Value> {
    let mut groups = by_plugin(served);
    groups.retain(|plugin, _| !has_ecr || *plugin != Plugin::Ecr);
    let entry = |(plugin, registries)| {
        let images = json!(prefixes(registries));
        match plugin {
            Plugin::Static => provider(FROM_SECRET, None, &images, "0s"),
            cloud => provider(cloud.binary(), Some(cloud.args()), &images, "0s"),
        }
    };
    groups.into_iter().map(entry).collect()
}

/// Adds the script that extracts any providers that the node lacks from their container image.
fn install(
    item: &Item,
    node: &mut Node,
    served: &[Served],
    binaries: &[&str],
    folder: &str,
) -> Result<(), Finding> {
    if binaries.is_empty() {
        return Ok(());
    }
    let image = item.get(&CREDENTIAL_PROVIDER_IMAGE);
    let image = image.map_or(DEFAULT_IMAGE, |image| &image.0);
    let has_image = |r: &Registry| r.image_prefixes().any(|prefix| image.starts_with(&prefix));
    // The mirror is the last entry, and is asked first. From version 2, it has its login in a
    // header.
    let sources = served.iter().rev().map(|(registry, _)| *registry);
    let sources =
        sources.filter(|r| r.login.is_some() && (has_image(r) || r.is_mirror && !item.since(2)));
    // The image's pattern allows no shell metacharacter, and a URL contains no quote.
    let mut words = vec![format!(
        "/bin/bash {} {image} {folder} {}",
        SCRIPT.path,
        binaries.join(",")
    )];
    words.extend(sources.map(|registry| format!("'{}'", registry.url.locator())));
    node.add_file(&GENERATOR.cause(item), SCRIPT)?;
    node.run_before(&words.join(" "))
}

/// If only the kubelet can log in, kubeadm must let the kubelet pull its images.
fn leave_pulls_to_kubelet(item: &Item, node: &mut Node, served: &[Served]) -> Result<(), Finding> {
    let repositories = containerd_logins::system_repositories(item, node);
    let needs_identity = |(registry, plugin): &Served| {
        *plugin != Plugin::Static && repositories.iter().any(|name| registry.holds(name))
    };
    if item.r#type.role.is_worker() || !served.iter().any(needs_identity) {
        return Ok(());
    }
    node_registration::ignore(node, &["ImagePull"])
}

pub(super) fn by_plugin<'a>(served: &[Served<'a>]) -> BTreeMap<Plugin, Vec<&'a Registry<'a>>> {
    let mut groups: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for (registry, plugin) in served {
        groups.entry(*plugin).or_default().push(*registry);
    }
    groups
}

pub(super) fn prefixes<'a>(registries: impl IntoIterator<Item = &'a Registry<'a>>) -> Vec<String> {
    let all = registries.into_iter().flat_map(Registry::image_prefixes);
    all.unique().collect()
}

pub(super) fn provider_config(providers: impl Iterator<Item = Value>) -> Value {
    json!({
        "apiVersion": "kubelet.config.k8s.io/v1",
        "kind": "CredentialProviderConfig",
        "providers": providers.collect::<Value>(),
    })
}

pub(super) fn provider(
    name: &str,
    args: Option<&[&str]>,
    images: &Value,
    cache_duration: &str,
) -> Value {
    let mut provider = json!({
        "name": name,
        "apiVersion": PROVIDER_API,
        "matchImages": images,
        "defaultCacheDuration": cache_duration,
    });
    if let Some(args) = args {
        provider["args"] = json!(args);
    }
    provider
}

fn put_yaml(node: &mut Node, cause: &str, path: &str, value: &Value) -> Result<(), Finding> {
    let content = yaml::to_string(value).map_err(|e| node.fault("files".into(), e.to_string()))?;
    node.add_file(
        cause,
        File {
            path,
            permissions: "0600",
            content: &content,
        },
    )
}

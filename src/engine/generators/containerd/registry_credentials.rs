use std::collections::BTreeMap;

use itertools::Itertools;
use serde_json::{Value, json};

use super::credential_plugin::{ECR_HOSTS, Plugin, STATIC_LOGINS};
use super::registries::{self, Registry, file_from_secret};
use crate::base::finding::{FieldPath, Finding};
use crate::base::yaml;
use crate::engine::generators::{Generator, Runs};
use crate::engine::item::Item;
use crate::engine::template::{Bootstrap, File, INIT_FLAGS, Node, Target, Template};
use crate::engine::variables::registries::{CREDENTIAL_PROVIDER_IMAGE, IMAGE_REGISTRIES, MIRROR};
use crate::engine::variables::{INVALID_VARIABLE, Root};

pub(crate) const GENERATOR: Generator = Generator {
    name: "registry-credentials",
    description: "Gives the kubelet a credential provider for each registry and mirror: the login \
                  in its Secret, or else the machine's identity on ECR, GCR and ACR. A script \
                  installs the providers that the node image lacks. Logins reach the node from the \
                  Secret `<cluster>-static-credential-provider-response`. On EKS the image's own \
                  ECR provider stays.",
    runs: Runs::WhenSet,
    reads: &[
        IMAGE_REGISTRIES.definition,
        MIRROR.definition,
        CREDENTIAL_PROVIDER_IMAGE.definition,
    ],
    targets: Target::NODES,
    apply,
};

/// The API in which the kubelet and a provider talk.
pub(crate) const PROVIDER_API: &str = "credentialprovider.kubelet.k8s.io/v1";
/// The entry of the Secret that holds the logins.
pub(crate) const SECRET_KEY: &str = "static-credential-provider";

/// The one provider that the kubelet calls. It asks the plugins, for the mirror first.
const DISPATCHER: &str = "dynamic-credential-provider";
const DEFAULT_IMAGE: &str = "ghcr.io/mesosphere/dynamic-credential-provider:v0.5.3";
const DISPATCHER_CONFIG: &str = "/etc/kubernetes/dynamic-credential-provider-config.yaml";
const KUBELET_CONFIG: &str = "/etc/kubernetes/image-credential-provider-config.yaml";
/// Any image may come from the mirror.
const ANY_HOST: [&str; 6] = ["*", "*.*", "*.*.*", "*.*.*.*", "*.*.*.*.*", "*.*.*.*.*.*"];
const SCRIPT: File = File {
    path: "/etc/topopatch/install-kubelet-credential-providers.sh",
    permissions: "0700",
    content: include_str!("registry_credentials.sh"),
};

type Served<'a> = (&'a Registry<'a>, Plugin);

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
    // The EKS images keep an ECR provider in a folder of their own. Ours join it there.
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
    put_yaml(
        &mut node,
        cause,
        KUBELET_CONFIG,
        &kubelet_config(&served, has_ecr),
    )?;
    put_yaml(
        &mut node,
        cause,
        DISPATCHER_CONFIG,
        &dispatcher_config(&served, folder),
    )?;
    if !logins.is_empty() {
        let secret = secret_name(&cluster.name);
        node.add_file(cause, file_from_secret(STATIC_LOGINS, &secret, SECRET_KEY))?;
    }
    node.add_file(cause, SCRIPT)?;
    let image = item.get(&CREDENTIAL_PROVIDER_IMAGE);
    let image = image.map_or(DEFAULT_IMAGE, |image| &image.0);
    node.run_before(&install_command(&served, image, folder))
}

/// A login wins over a cloud's identity. A mirror may be open, and a registry may need only a CA.
fn choose_plugins<'a>(registries: &'a [Registry]) -> Result<Vec<Served<'a>>, Finding> {
    let mut served = Vec::new();
    for registry in registries {
        let login = registry.login.map(|_| Plugin::Static);
        match login.or_else(|| Plugin::of_cloud(registry.url.host())) {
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

/// The kubelet takes one configuration and one folder, so with the class's ours would go unread.
fn claim_flag(node: &mut Node, name: &str, value: &str) -> Result<(), Finding> {
    node.default_kubelet_flag(name, value)?;
    let at_init = node.arg(INIT_FLAGS, name);
    let mut set = at_init.into_iter().chain(node.kubelet_flag(name));
    if set.all(|set| set.trim_end_matches('/') == value.trim_end_matches('/')) {
        return Ok(());
    }
    let message = format!("sets the kubelet flag {name}, which registry logins need to be {value}");
    let help = "remove the flag from the class, or the registries with a login from the Cluster";
    Err(node.fault(FieldPath::default(), message).help(help))
}

fn kubelet_config(served: &[Served], has_ecr: bool) -> Value {
    let mut images = prefixes(served.iter().map(|(registry, _)| *registry));
    images.extend(ANY_HOST.map(str::to_owned));
    let args = ["get-credentials", "-c", DISPATCHER_CONFIG];
    let ecr = has_ecr.then(|| provider(Plugin::Ecr.binary(), None, &json!(ECR_HOSTS), "12h"));
    let dispatcher = provider(DISPATCHER, Some(&args), &json!(images), "0s");
    provider_config(ecr.into_iter().chain([dispatcher]))
}

fn dispatcher_config(served: &[Served], folder: &str) -> Value {
    let providers = by_plugin(served)
        .into_iter()
        .map(|(plugin, mut registries)| {
            registries.sort_by_key(|registry| registry.url.locator());
            let images = json!(prefixes(registries));
            provider(plugin.binary(), Some(plugin.args()), &images, "0s")
        });
    let mut config = json!({
        "apiVersion": "credentialprovider.d2iq.com/v1alpha1",
        "kind": "DynamicCredentialProviderConfig",
        "credentialProviderPluginBinDir": folder,
        "credentialProviders": provider_config(providers),
    });
    if let Some((mirror, _)) = served.iter().find(|(registry, _)| registry.is_mirror) {
        config["mirror"] = json!({
            "endpoint": mirror.url.locator(),
            "credentialsStrategy": "MirrorCredentialsFirst",
        });
    }
    config
}

/// The image's pattern admits nothing that a shell reads, and a URL holds no quote.
fn install_command(served: &[Served], image: &str, folder: &str) -> String {
    let plugins = by_plugin(served).into_keys().map(Plugin::binary);
    let binaries = [DISPATCHER]
        .into_iter()
        .chain(plugins)
        .collect::<Vec<_>>()
        .join(",");
    let has_image = |r: &Registry| r.image_prefixes().any(|prefix| image.starts_with(&prefix));
    // The mirror is the last entry, and is asked first.
    let sources = served.iter().rev().map(|(registry, _)| *registry);
    let sources = sources.filter(|r| r.login.is_some() && (r.is_mirror || has_image(r)));
    let mut words = vec![format!(
        "/bin/bash {} {image} {folder} {binaries}",
        SCRIPT.path
    )];
    words.extend(sources.map(|registry| format!("'{}'", registry.url.locator())));
    words.join(" ")
}

fn by_plugin<'a>(served: &[Served<'a>]) -> BTreeMap<Plugin, Vec<&'a Registry<'a>>> {
    let mut groups: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for (registry, plugin) in served {
        groups.entry(*plugin).or_default().push(*registry);
    }
    groups
}

fn prefixes<'a>(registries: impl IntoIterator<Item = &'a Registry<'a>>) -> Vec<String> {
    let all = registries.into_iter().flat_map(Registry::image_prefixes);
    all.unique().collect()
}

fn provider_config(providers: impl Iterator<Item = Value>) -> Value {
    json!({
        "apiVersion": "kubelet.config.k8s.io/v1",
        "kind": "CredentialProviderConfig",
        "providers": providers.collect::<Value>(),
    })
}

fn provider(name: &str, args: Option<&[&str]>, images: &Value, cache_duration: &str) -> Value {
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

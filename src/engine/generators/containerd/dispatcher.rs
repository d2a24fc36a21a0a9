//! The one provider that the kubelet calls under the `-v1` handlers. It asks the plugins, for the
//! mirror first.

use serde_json::{Value, json};

use super::registry_credentials::{Served, by_plugin, prefixes, provider, provider_config};

pub(super) const BINARY: &str = "dynamic-credential-provider";
pub(super) const CONFIG: &str = "/etc/kubernetes/dynamic-credential-provider-config.yaml";
/// Any image may come from the mirror.
const ANY_HOST: [&str; 6] = ["*", "*.*", "*.*.*", "*.*.*.*", "*.*.*.*.*", "*.*.*.*.*.*"];

/// The dispatcher's entry in the kubelet's configuration.
pub(super) fn entry(served: &[Served]) -> Value {
    let mut images = prefixes(served.iter().map(|(registry, _)| *registry));
    images.extend(ANY_HOST.map(str::to_owned));
    provider(
        BINARY,
        Some(&["get-credentials", "-c", CONFIG]),
        &json!(images),
        "0s",
    )
}

pub(super) fn config(served: &[Served], folder: &str) -> Value {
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

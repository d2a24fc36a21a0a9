//! Code that the storage drivers share.

use serde_json::{Value, json};

use super::{Release, Site};
use crate::engine::variables::addons::{CSI, CsiProvider};

/// The driver's variable, if it is the one at the key `name` of `providers`.
pub(super) fn driver<'a>(site: &Site<'a>, name: &str) -> Option<&'a CsiProvider> {
    let (key, driver) = site.get(&CSI)?.driver()?;
    (key == name).then_some(driver)
}

/// Adds a StorageClass for each of the driver's `storageClassConfigs`.
pub(super) fn add(site: &Site, release: &mut Release, provisioner: &str, defaults: &Value) {
    let Some((csi, (name, driver))) = site.get(&CSI).and_then(|csi| Some((csi, csi.driver()?)))
    else {
        return;
    };
    for (key, config) in &driver.storage_class_configs {
        let mut parameters = defaults.clone();
        for (parameter, value) in config.parameters.iter().flatten() {
            parameters[parameter] = json!(value);
        }
        let mut class = json!({
            "apiVersion": "storage.k8s.io/v1",
            "kind": "StorageClass",
            "metadata": {"name": format!("{name}-{key}")},
            "provisioner": provisioner,
            "reclaimPolicy": config.reclaim_policy,
            "volumeBindingMode": config.volume_binding_mode,
            "allowVolumeExpansion": config.allow_expansion.unwrap_or_default(),
        });
        // An API server stores no empty map, and would then refuse one as a change of the parameters.
        if parameters != json!({}) {
            class["parameters"] = parameters;
        }
        if csi.default_storage.storage_class_config == *key {
            class["metadata"]["annotations"] =
                json!({"storageclass.kubernetes.io/is-default-class": "true"});
        }
        release.config.push(class);
    }
}

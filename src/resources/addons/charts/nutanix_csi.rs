use serde_json::json;

use super::{Chart, Halt, Release, Role, Site, credentials, storage_classes, tolerations};
use crate::base::json::{items, text};
use crate::capi::Cluster;
use crate::resources::secrets;

pub(super) const CHART: Chart = Chart {
    title: "The Nutanix CSI driver",
    description: "Provides volumes from Nutanix Volumes, formatted with XFS unless `parameters` \
        says otherwise. The Secret in `credentials` is copied into the workload cluster.",
    variable: "addons.csi.providers.nutanix",
    providers: &["nutanix"],
    name: "nutanix-csi-storage",
    version: "3.7.1",
    repository: "https://nutanix.github.io/helm-releases/",
    release: "nutanix-csi",
    namespace: "ntnx-system",
    role: Role::Other,
    asked: |site| Some(&storage_classes::driver(site, "nutanix")?.chart),
    fill,
};

const SECRET: &str = "nutanix-csi-credentials";

fn fill(site: &Site, release: &mut Release) -> Result<(), Halt> {
    release.needs_privileges();
    let given =
        storage_classes::driver(site, "nutanix").and_then(|driver| driver.credentials.as_ref());
    let named = credentials(release, given)?;
    let content = site.secret(release, named, &["key"], |secret| {
        let key = secrets::entry(secret, "key").unwrap_or_default();
        // In a file, the value may be a variable that is substituted later.
        if key.starts_with(b"${") {
            Ok(())
        } else if key.contains(&b'\n') {
            Err("has a line break in the value of `key`")
        } else if key.split(|byte| *byte == b':').count() < 4 {
            Err("must have host:port:user:password as the value of `key`")
        } else {
            site.check_account(key.split(|byte| *byte == b':').nth(2).unwrap_or_default())
        }
    })?;
    release.add_secret(CHART.namespace, SECRET, content);
    release.values = json!({
        "createPrismCentralSecret": false,
        "createSecret": false,
        "pcSecretName": SECRET,
        "tolerations": tolerations::of_driver(),
        "applyMpioConfigs": is_metro(site),
    });
    let mut defaults = json!({"storageType": "NutanixVolumes", "csi.storage.k8s.io/fstype": "xfs"});
    for step in ["provisioner", "node-publish", "controller-expand"] {
        defaults[format!("csi.storage.k8s.io/{step}-secret-name")] = json!(SECRET);
        defaults[format!("csi.storage.k8s.io/{step}-secret-namespace")] = json!(CHART.namespace);
    }
    storage_classes::add(site, release, "csi.nutanix.com", &defaults);
    Ok(())
}

/// Whether any machine is stretched over two sites, and so needs multipath.
fn is_metro(site: &Site) -> bool {
    let listed = site
        .subject
        .configs
        .iter()
        .filter(|config| config.configures_control_plane());
    let listed =
        listed.flat_map(|config| items(&config.value["controlPlane"]["nutanix"]["failureDomains"]));
    let of_pools = Cluster(site.subject.object)
        .groups()
        .map(|(_, group)| &group.0["failureDomain"]);
    let mut domains = listed.chain(of_pools).map(text);
    domains.any(|domain| {
        domain.starts_with("NutanixMetro/") || domain.starts_with("NutanixMetroSite/")
    })
}

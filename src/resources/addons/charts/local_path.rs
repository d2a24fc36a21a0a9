use serde_json::json;

use super::{Chart, Halt, Release, Role, Site, storage_classes, tolerations};

pub(super) const CHART: Chart = Chart {
    title: "The local path provisioner",
    description: "Provides volumes that are directories on a node. It is meant for tests.",
    variable: "addons.csi.providers.local-path",
    providers: &["docker"],
    name: "local-path-provisioner",
    version: "0.0.36",
    repository: "https://charts.containeroo.ch",
    release: "local-path-provisioner-csi",
    namespace: "kube-system",
    role: Role::Other,
    asked: |site| Some(&storage_classes::driver(site, "local-path")?.chart),
    fill,
};

const PROVISIONER: &str = "rancher.io/local-path";

#[expect(clippy::unnecessary_wraps, reason = "the registry's signature")]
fn fill(site: &Site, release: &mut Release) -> Result<(), Halt> {
    release.carens_set = Some("local-path-provisioner-csi");
    release.values = json!({
        "storageClass": {"create": false, "provisionerName": PROVISIONER},
        "helperImage": {"tag": "1.36.1"},
        "tolerations": tolerations::of_driver(),
    });
    storage_classes::add(site, release, PROVISIONER, &json!({}));
    Ok(())
}

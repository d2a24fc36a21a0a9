use serde_json::json;

use super::{Chart, DEFAULTS, Halt, Release, Role, Site};
use crate::engine::variables::addons::NUTANIX_CCM;
use crate::resources::addons::nutanix_ccm as ccm;

pub(super) const CHART: Chart = Chart {
    title: "The Nutanix cloud controller manager",
    description: "topopatch delivers its own manifests for this add-on. The chart is used only if \
        topopatch has taken over CAREN's release, and the values of that release are kept. With \
        a trust bundle, that release does not check Prism Central's certificate.",
    variable: "addons.ccm",
    providers: &["nutanix"],
    name: "nutanix-cloud-provider",
    version: "0.6.2",
    repository: "https://nutanix.github.io/helm/",
    release: "nutanix-ccm",
    namespace: "kube-system",
    role: Role::Other,
    asked: |site| {
        site.get(&NUTANIX_CCM)
            .filter(|ccm| ccm.is_installed() && ccm::is_adopted(site.subject, site.observed))
            .map(|_| DEFAULTS)
    },
    fill,
};

fn fill(site: &Site, release: &mut Release) -> Result<(), Halt> {
    let credentials = ccm::credentials(site.subject, site.observed)?;
    release.add_secret("kube-system", ccm::SECRET, credentials.content());
    let spec = site.nutanix_cluster()?;
    let prism = &spec["prismCentral"];
    let (host, port) = site.endpoint();
    release.values = json!({
        "prismCentralEndPoint": prism["address"],
        "prismCentralPort": prism["port"],
        "prismCentralInsecure": prism["insecure"] == true,
        "ignoredNodeIPs": ccm::ignored_addresses(spec, ccm::virtual_ip(site.config)),
        "createSecret": false,
        "secretName": ccm::SECRET,
        "extraEnv": [
            {"name": "KUBERNETES_SERVICE_HOST", "value": host},
            {"name": "KUBERNETES_SERVICE_PORT", "value": port.to_string()},
        ],
    });
    if let Some(pem) = site.trust_bundle(release, spec)? {
        release.values["prismCentralAdditionalTrustBundle"] = json!(pem);
    }
    if let Some(image) = site.get(&NUTANIX_CCM).and_then(|ccm| ccm.image.as_deref()) {
        // The chart joins the two with a colon, which also suits a digest.
        let (repository, tag) = image.rsplit_once(':').unwrap_or_default();
        release.values["image"] = json!({"repository": repository, "tag": tag});
    }
    Ok(())
}

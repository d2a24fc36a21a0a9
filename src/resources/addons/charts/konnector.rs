use itertools::Itertools;
use serde_json::json;

use super::{Chart, Halt, Release, Role, Site, credentials};
use crate::base::json::{items, text};
use crate::capi::Cluster;
use crate::engine::variables::Root;
use crate::engine::variables::addons::KONNECTOR;
use crate::engine::variables::pool::POOL_CONFIG;
use crate::resources::addons::release::merge;
use crate::resources::secrets;

pub(crate) const CHART: Chart = Chart {
    title: "The Konnector agent",
    description: "Registers the cluster with Prism Central. topopatch uninstalls the agent before \
        the cluster is deleted, which deregisters the cluster. The agent checks Prism Central's \
        certificate unless `insecure` is set, which differs from CAREN. The chart's source \
        repository has no licence.",
    variable: "addons.konnectorAgent",
    providers: &["nutanix"],
    name: "konnector-agent",
    version: "1.4.0",
    repository: "https://mesosphere.github.io/charts/stable/",
    release: "konnector-agent",
    namespace: "ntnx-system",
    role: Role::Other,
    asked: |site| Some(&site.get(&KONNECTOR)?.chart),
    fill,
};

/// The longest name that Prism Central accepts.
const LONGEST_NAME: usize = 40;

fn fill(site: &Site, release: &mut Release) -> Result<(), Halt> {
    release.needs_privileges();
    let agent = site.get(&KONNECTOR);
    let named = credentials(release, agent.and_then(|agent| agent.credentials.as_ref()))?;
    let content = site.secret(release, named, &["username", "password"], |secret| {
        site.check_account(&secrets::entry(secret, "username").unwrap_or_default())
    })?;
    release.add_secret(CHART.namespace, CHART.release, content);

    let spec = site.nutanix_cluster()?;
    let prism = &spec["prismCentral"];
    let is_insecure = prism["insecure"] == true;
    let name = &site.subject.cluster.name;
    release.values = json!({
        "agent": {
            "name": CHART.release,
            "image": {"privateRegistry": false, "repository": "quay.io/karbon", "name": "k8s-agent", "tag": "1.4.0-rc.2"},
        },
        "pc": {"endpoint": prism["address"], "port": prism["port"], "insecure": is_insecure},
        "k8sClusterName": format!("{name:.LONGEST_NAME$}"),
        "k8sDistribution": "NKP",
        "createSecret": false,
        "prismCredentialsSecretName": CHART.release,
        "kubeconfigUpload": {
            "enabled": agent.is_some_and(|agent| agent.enable_kubeconfig_upload),
            "controlPlaneEndpoint": site.api_server_url(),
        },
    });
    let categories = categories(site);
    if !categories.is_empty() {
        release.values["categoryMappings"] = json!(categories);
    }
    if let Some(pem) = site.trust_bundle(release, spec)?.filter(|_| !is_insecure) {
        let trust = json!({
            "pc": {"additionalTrustBundle": pem},
            "createAdditionalTrustBundleConfigMap": true,
            "additionalTrustBundleConfigMapName": "ntnx-additional-trust-bundle-konnector-agent",
        });
        merge(&mut release.values, &trust);
    }
    Ok(())
}

/// The categories of the control plane's machines, and then of the workers'.
fn categories(site: &Site) -> String {
    let lists = Cluster(site.subject.object).variable_lists();
    let workers =
        lists.flat_map(|(_, list)| [Root::Worker.name(), POOL_CONFIG].map(|name| list.get(name)));
    let machines = [&site.config.value["controlPlane"]]
        .into_iter()
        .chain(workers.flatten());
    let all = machines
        .flat_map(|machine| items(&machine["nutanix"]["machineDetails"]["additionalCategories"]));
    let pairs =
        all.map(|category| format!("{}={}", text(&category["key"]), text(&category["value"])));
    pairs.unique().join(",")
}

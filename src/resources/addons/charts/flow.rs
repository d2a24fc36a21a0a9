use serde_json::json;

use super::{Chart, Halt, Release, Role, Site};
use crate::engine::variables::addons::{CNI, Cni, CniProvider};

pub(super) const CHART: Chart = Chart {
    title: "Flow",
    description: "Nutanix's Pod network. The Secret in `imagePullCredentials` is copied into the \
        namespaces that run it. The template in `values.sourceRef` can use \
        `.ControlPlaneEndpoint`, `.PodCIDR`, `.ServiceCIDR` and `.ImagePullSecretName`.",
    variable: "addons.cni",
    providers: &["nutanix"],
    name: "nutanix-flow-cni",
    version: "1.0.0",
    repository: "https://nutanix.github.io/helm-releases",
    release: "flow-cni",
    namespace: "kube-system",
    role: Role::Network,
    asked: |site| {
        site.get(&CNI)
            .filter(|cni| cni.provider == CniProvider::Flow)
            .map(|cni| &cni.chart)
    },
    fill,
};

const NAMESPACES: [&str; 2] = ["flow-cni-system", "ovn-kubernetes"];
const PULL_SECRET: &str = "flow-cni-image-pull-secret";

fn fill(site: &Site, release: &mut Release) -> Result<(), Halt> {
    release.takes_ownership = true;
    release
        .namespaces
        .extend(NAMESPACES.map(|name| (name.to_owned(), true)));
    let cni = site.get(&CNI);
    let login = cni.and_then(|cni| cni.image_pull_credentials.as_ref());
    if let Some(login) = login {
        let field = release.field.clone().key("imagePullCredentials");
        let content = site.secret(release, (field, login), &[".dockerconfigjson"], |secret| {
            let is_usable = secret["type"] == "kubernetes.io/dockerconfigjson";
            is_usable
                .then_some(())
                .ok_or("is not of the type kubernetes.io/dockerconfigjson")
        })?;
        for namespace in NAMESPACES {
            release.add_secret(namespace, PULL_SECRET, content.clone());
        }
    }
    let (pods, services) = (site.network.pods.first(), site.network.services.first());
    if let Some(name) = cni.and_then(Cni::values_source) {
        let (host, port) = site.endpoint();
        let data = json!({
            "ControlPlaneEndpoint": {"Host": host, "Port": port},
            "PodCIDR": pods,
            "ServiceCIDR": services,
            "ImagePullSecretName": login.map_or("", |_| PULL_SECRET),
        });
        release.values = site.templated_values(release, name, &data)?;
        return Ok(());
    }
    release.values = json!({"nutanix-core-flow-ovn-kubernetes": {
        "k8sAPIServer": site.api_server_url(),
        "podNetwork": pods,
        "serviceNetwork": services,
    }});
    if login.is_some() {
        release.values["global"] = json!({"imagePullSecretName": PULL_SECRET});
        release.values["imagePullSecrets"] = json!([{"name": PULL_SECRET}]);
    }
    Ok(())
}

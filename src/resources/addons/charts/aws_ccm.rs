use itertools::Itertools;
use serde_json::{Value, json};

use super::{Chart, Halt, Release, Role, Site, tolerations};
use crate::base::scalars::Version;
use crate::capi::kind::Kind;
use crate::engine::rules::addons::DOUBTFUL;
use crate::engine::rules::nutanix::ccm::blocking_taints;
use crate::engine::variables::addons::AWS_CCM;

pub(super) const CHART: Chart = Chart {
    title: "The AWS cloud controller manager",
    description: "Initialises the nodes, and makes a load balancer for each Service that asks for \
        one. Its image follows the version that the control plane runs, and it tolerates the \
        control plane's taints.",
    variable: "addons.ccm",
    providers: &["aws"],
    name: "aws-cloud-controller-manager",
    version: "0.0.11",
    repository: "https://kubernetes.github.io/cloud-provider-aws",
    release: "aws-cloud-controller-manager",
    namespace: "kube-system",
    role: Role::Other,
    asked: |site| Some(&site.get(&AWS_CCM)?.chart),
    fill,
};

const KNOWN_TAGS: [&str; 3] = ["v1.33.2", "v1.34.0", "v1.35.0"];

fn fill(site: &Site, release: &mut Release) -> Result<(), Halt> {
    release.carens_set = Some("aws-ccm");
    let plane = site.control_plane(Kind::CONTROL_PLANE)?;
    // During an upgrade, the status has the lowest running version. The CCM must not be newer than
    // that.
    let mut versions = ["status", "spec"].into_iter();
    let version =
        versions.find_map(|part| plane[part]["version"].as_str()?.parse::<Version>().ok());
    let tag = match version
        .ok_or(Halt::Wait("the control plane's version"))?
        .numbers()
    {
        [1, 33, _] => "v1.33.2".to_owned(),
        [major, minor, _] => format!("v{major}.{minor}.0"),
    };
    let is_chosen = !site.config.value["addons"]["ccm"]["extraValues"]["image"]["tag"].is_null();
    if !KNOWN_TAGS.contains(&tag.as_str()) && !is_chosen {
        let message =
            format!("no image is known for this version of Kubernetes, so {tag} is assumed");
        let finding = DOUBTFUL.at(release.place.clone(), message);
        release.warning = Some(finding.help("set extraValues.image.tag"));
    }
    let uninitialized = json!({"key": "node.cloudprovider.kubernetes.io/uninitialized", "value": "true", "effect": "NoSchedule"});
    let further = blocking_taints(&plane["spec"])
        .map(|taint| json!({"key": taint["key"], "operator": "Exists", "effect": taint["effect"]}));
    let tolerated = [uninitialized, tolerations::plain_control_plane()]
        .into_iter()
        .chain(further);
    release.values = json!({
        // Otherwise the CCM and Calico wait for each other.
        "hostNetworking": true,
        "args": ["--v=2", "--cloud-provider=aws", "--configure-cloud-routes=false"],
        "tolerations": tolerated.unique().collect::<Value>(),
        "image": {"tag": tag},
    });
    Ok(())
}

//! Normalises objects, so that two which mean the same to Cluster API are equal.

use serde_json::{Map, Value, json};

use super::converted;
use super::parts::Slot;
use crate::base::json;
use crate::base::json::text;
use crate::simulator;

/// The defaults of the providers' CRDs that matter most, for when the CRDs are not given: the
/// kind, the object that must exist, a field in it, and the field's value as JSON.
#[rustfmt::skip]
const DEFAULTS: &[(&str, &str, &str, &str)] = &[
    ("KubeadmControlPlane", "spec", "rollout.strategy.type", r#""RollingUpdate""#),
    ("KubeadmControlPlane", "spec", "rollout.strategy.rollingUpdate.maxSurge", "1"),
    (OLD_KUBEADM, "spec", "rolloutStrategy.type", r#""RollingUpdate""#),
    (OLD_KUBEADM, "spec", "rolloutStrategy.rollingUpdate.maxSurge", "1"),
    ("NutanixCluster", "spec.prismCentral", "insecure", "false"),
    ("NutanixCluster", "spec.prismCentral", "port", "9440"),
    (NUTANIX, "spec.template.spec.dataDisks.*.deviceProperties", "deviceIndex", "0"),
    (NUTANIX, "spec.template.spec.dataDisks.*.deviceProperties", "deviceType", r#""Disk""#),
    (NUTANIX, "spec.template.spec.dataDisks.*.storageConfig", "diskMode", r#""Standard""#),
    (NUTANIX, "spec.template.spec.imageLookup", "format", r#""capx-{{.BaseOS}}-{{.K8sVersion}}-*""#),
    (EKS, "spec", "associateOIDCProvider", "false"),
    (EKS, "spec", "bootstrapSelfManagedAddons", "true"),
    (EKS, "spec", "restrictPrivateSubnets", "false"),
    (EKS, "spec", "tokenMethod", r#""iam-authenticator""#),
    (AWS, "spec.template.spec", "hostAffinity", r#""default""#),
    (AWS, "spec.template.spec.ignition", "storageType", r#""ClusterObjectStore""#),
    (AWS, AWS_METADATA, "httpEndpoint", r#""enabled""#),
    (AWS, AWS_METADATA, "httpProtocolIpv6", r#""disabled""#),
    (AWS, AWS_METADATA, "httpPutResponseHopLimit", "1"),
    (AWS, AWS_METADATA, "httpTokens", r#""optional""#),
    (AWS, AWS_METADATA, "instanceMetadataTags", r#""disabled""#),
];
const OLD_KUBEADM: &str = "KubeadmControlPlane in v1beta1";
const NUTANIX: &str = "NutanixMachineTemplate";
const EKS: &str = "AWSManagedControlPlane";
const AWS: &str = "AWSMachineTemplate";
const AWS_METADATA: &str = "spec.template.spec.instanceMetadataOptions";

/// Fields that are compared in another way, or that follow from others.
const SET_ASIDE: [&str; 8] = [
    "spec.template.spec.bootstrap.configRef",
    "spec.template.spec.infrastructureRef",
    "spec.machineTemplate.infrastructureRef",
    "spec.machineTemplate.spec.infrastructureRef",
    "spec.infrastructureTemplate",
    "spec.infrastructureRef",
    "spec.controlPlaneRef",
    "spec.replicas",
];

/// Returns the parts of `object` to compare. Set `upgrades` if the two sides have different API
/// versions, to convert Cluster API's kinds to v1beta2.
pub(crate) fn view(object: &Value, slot: &Slot, upgrades: bool) -> Value {
    let mut view = simulator::undumped(object);
    if upgrades {
        simulator::upgrade(&mut view);
    }
    converted::respell(&mut view);
    let kept = ["labels", "annotations"].into_iter();
    let kept = kept.filter_map(|key| Some((key.to_owned(), view["metadata"].get(key)?.clone())));
    let kept: Map<_, _> = kept.collect();
    json::set(&mut view, "metadata", kept);
    if *slot == Slot::Main {
        for field in SET_ASIDE {
            json::take(&mut view, field);
        }
        json::retain(&mut view, "spec.machineTemplate", |_, value| {
            *value != json!({})
        });
        // The rest of a topology shows in what it renders.
        json::retain(&mut view, "spec.topology", |key, _| {
            matches!(key, "classRef" | "version")
        });
    }
    let kind = text(&object["kind"]);
    let is_old = kind == "KubeadmControlPlane" && text(&view["apiVersion"]).ends_with("v1beta1");
    let kind = if is_old { OLD_KUBEADM } else { kind };
    for (_, holder, field, value) in DEFAULTS.iter().filter(|(of, ..)| *of == kind) {
        json::visit(&mut view, holder, &mut |holder, _| {
            let value: Value = serde_json::from_str(value).unwrap_or_default();
            json::set_default(holder, field, value);
        });
    }
    json::take(&mut view, "apiVersion");
    view
}

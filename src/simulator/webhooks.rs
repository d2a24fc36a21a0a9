//! Models how the providers' mutating and conversion webhooks change an object.
//!
//! Rendered objects omit those changes, because golden files hold the rendered objects. The model
//! only decides which paths a patch finds, and whether an object is valid under its schema.

use serde_json::{Value, json};

use super::kubeadm::config_root;
use crate::base::json::{self, text};

/// The non-pointer structs of v1beta1's `KubeadmConfigSpec`, which Go writes even when they are
/// empty.
pub(crate) const V1BETA1_STRUCTS: [&str; 11] = [
    "clusterConfiguration.apiServer",
    "clusterConfiguration.controllerManager",
    "clusterConfiguration.dns",
    "clusterConfiguration.etcd",
    "clusterConfiguration.networking",
    "clusterConfiguration.scheduler",
    "initConfiguration.localAPIEndpoint",
    "initConfiguration.nodeRegistration",
    "joinConfiguration.controlPlane.localAPIEndpoint",
    "joinConfiguration.discovery",
    "joinConfiguration.nodeRegistration",
];

/// Whether all that a webhook adds to this kind is known here.
pub fn is_known(kind: &str) -> bool {
    ["Kubeadm", "AWS", "EKS", "Nodeadm", "Nutanix"]
        .iter()
        .any(|start| kind.starts_with(start))
}

/// Whether the provider's webhook is known to add fields to its templates that are not modelled
/// here.
pub fn fills_templates(kind: &str) -> bool {
    ["Azure", "RKE2"]
        .iter()
        .any(|start| kind.starts_with(start))
}

/// `object` as it is read back, if a webhook changes it.
pub fn stored(object: &Value) -> Option<Value> {
    let (kind, version) = (
        text(&object["kind"]),
        json::group_version(text(&object["apiVersion"])).1,
    );
    let is_template = kind.ends_with("Template");
    let root = if is_template {
        "spec.template.spec"
    } else {
        "spec"
    };
    let edit: &dyn Fn(&mut Value) = match (kind.trim_end_matches("Template"), version) {
        ("KubeadmConfig" | "KubeadmControlPlane", "v1beta1") if is_template => &converted,
        ("AWSCluster", "v1beta2") => {
            &|object| json::visit(object, root, &mut |spec, _| aws_cluster(spec))
        }
        ("AWSManagedControlPlane", "v1beta2") => {
            &|object| json::visit(object, root, &mut |spec, _| eks(spec))
        }
        _ => return None,
    };
    let mut stored = object.clone();
    json::set_default(&mut stored, root, json!({}));
    edit(&mut stored);
    Some(stored)
}

/// Whether a webhook sets this field of a new object, which its CRD requires.
pub fn supplies(kind: &str, field: &str) -> bool {
    kind == "KubeadmControlPlane" && field == "spec.rollout.strategy.type"
}

/// Models the conversion of a v1beta1 template to v1beta2 for storage, which drops empty lists,
/// maps and structs.
fn converted(template: &mut Value) {
    let root = config_root(text(&template["kind"])).unwrap_or_default();
    json::set_default(template, root, json!({}));
    json::visit(template, root, &mut |config, _| {
        // These three have no place in v1beta2.
        json::retain(config, "clusterConfiguration", |key, _| {
            !matches!(key, "networking" | "clusterName" | "kubernetesVersion")
        });
        drop_empties(config);
        for path in V1BETA1_STRUCTS {
            let (parent, key) = path.rsplit_once('.').unwrap_or_default();
            json::visit(config, parent, &mut |parent, _| {
                json::set_default(parent, key, json!({}));
            });
        }
    });
}

fn drop_empties(value: &mut Value) {
    if let Value::Object(fields) = value {
        fields.retain(|key, field| {
            // A flag may have an empty value.
            if !key.ends_with("xtraArgs") {
                drop_empties(field);
            }
            matches!(key.as_str(), "taints" | "controlPlane")
                || !(field.is_null() || *field == "" || json::is_empty(field))
        });
    }
}

/// Adds the defaults that the AWS provider gives both of its cluster kinds.
fn aws(spec: &mut Value) {
    let rule = |description, protocol, from, to| json!({"description": description, "protocol": protocol, "fromPort": from, "toPort": to});
    let calico = [
        rule("bgp (calico)", "tcp", 179, 179),
        rule("IP-in-IP (calico)", "4", -1, 65535),
    ];
    if spec["bastion"]["disableIngressRules"] != true {
        json::set_default(
            spec,
            "bastion.allowedCIDRBlocks",
            json!(["0.0.0.0/0", "::/0"]),
        );
    }
    for (field, value) in [
        ("bastion.enabled", json!(false)),
        ("controlPlaneEndpoint.host", json!("")),
        ("controlPlaneEndpoint.port", json!(0)),
        (
            "identityRef",
            json!({"kind": "AWSClusterControllerIdentity", "name": "default"}),
        ),
        ("network.cni", json!({"cniIngressRules": calico})),
        ("network.vpc.availabilityZoneSelection", json!("Ordered")),
        ("network.vpc.availabilityZoneUsageLimit", json!(3)),
        ("network.vpc.subnetSchema", json!("PreferPrivate")),
    ] {
        json::set_default(spec, field, value);
    }
}

fn aws_cluster(spec: &mut Value) {
    aws(spec);
    json::set_default(
        spec,
        "controlPlaneLoadBalancer.crossZoneLoadBalancing",
        false,
    );
    json::set_default(spec, "controlPlaneLoadBalancer.loadBalancerType", "classic");
    json::set_default(spec, "controlPlaneLoadBalancer.scheme", "internet-facing");
}

fn eks(spec: &mut Value) {
    aws(spec);
    for (field, value) in [
        ("associateOIDCProvider", json!(false)),
        ("bootstrapSelfManagedAddons", json!(true)),
        ("endpointAccess", json!({})),
        ("kubeProxy.disable", json!(false)),
        ("restrictPrivateSubnets", json!(false)),
        ("tokenMethod", json!("iam-authenticator")),
        ("vpcCni.disable", json!(false)),
    ] {
        json::set_default(spec, field, value);
    }
}

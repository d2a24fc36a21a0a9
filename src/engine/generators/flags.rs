//! The flags that a Cluster cannot give a component.

use super::node::kubelet_flags;
use crate::base::finding::{FieldPath, Finding};
use crate::base::scalars::Version;
use crate::engine::item::Item;
use crate::engine::variables::Variable;
use crate::engine::variables::aws::EKS;
use crate::engine::variables::registries::{IMAGE_REGISTRIES, MIRROR};

pub(crate) const API_SERVER: &str = "apiServer";
pub(crate) const CONTROLLER_MANAGER: &str = "controllerManager";
pub(crate) const SCHEDULER: &str = "scheduler";
pub(crate) const KUBELET: &str = "kubelet";
pub(super) const ETCD: &str = "etcd";
pub(super) const GATES: &str = "feature-gates";

/// Each entry has a component, a minor version of Kubernetes 1, and the flags that this version
/// removed.
const REMOVED: [(&str, u64, &[&str]); 16] = [
    (
        API_SERVER,
        24,
        &["address", "insecure-bind-address", "insecure-port", "port"],
    ),
    (API_SERVER, 25, &["service-account-api-audiences"]),
    (API_SERVER, 33, &["cloud-config", "cloud-provider"]),
    (CONTROLLER_MANAGER, 24, &["address", "port"]),
    (
        CONTROLLER_MANAGER,
        25,
        &["experimental-cluster-signing-duration"],
    ),
    (
        CONTROLLER_MANAGER,
        27,
        &["enable-taint-manager", "pod-eviction-timeout"],
    ),
    (
        CONTROLLER_MANAGER,
        31,
        &[
            "volume-host-allow-local-loopback",
            "volume-host-cidr-denylist",
        ],
    ),
    (SCHEDULER, 23, &["policy-config-file", "policy-configmap"]),
    (SCHEDULER, 24, &["address", "port"]),
    (
        SCHEDULER,
        28,
        &["lock-object-name", "lock-object-namespace"],
    ),
    (
        KUBELET,
        24,
        &[
            "cni-bin-dir",
            "cni-conf-dir",
            "image-pull-progress-deadline",
            "network-plugin",
        ],
    ),
    (KUBELET, 27, &["container-runtime"]),
    (KUBELET, 30, &["azure-container-registry-config"]),
    (
        KUBELET,
        31,
        &[
            "iptables-drop-bit",
            "iptables-masquerade-bit",
            "keep-terminated-pod-volumes",
        ],
    ),
    (KUBELET, 34, &["cloud-config", "register-schedulable"]),
    (KUBELET, 35, &["pod-infra-container-image"]),
];
/// Kubernetes 1.26 removed these flags from all of its components.
const OF_KLOG: [&str; 5] = [
    "alsologtostderr",
    "log-dir",
    "log-file",
    "logtostderr",
    "stderrthreshold",
];

/// Each entry has a component, a flag (or a prefix that ends in `*`), and the setting that owns the
/// flag.
const OWNED: [(&str, &str, &str); 18] = [
    (
        API_SERVER,
        "admission-control-config-file",
        "clusterConfig.podSecurityAdmission",
    ),
    (API_SERVER, "audit-log-max*", "controlPlane.audit.retention"),
    (API_SERVER, "audit-policy-file", "controlPlane.audit.policy"),
    (
        API_SERVER,
        "audit-webhook-config-file",
        "controlPlane.audit.webhook",
    ),
    (
        API_SERVER,
        "audit-webhook-mode",
        "controlPlane.audit.webhook",
    ),
    (API_SERVER, "authentication-config", "controlPlane.oidc"),
    (
        API_SERVER,
        "encryption-provider-config",
        "clusterConfig.encryptionAtRest",
    ),
    (API_SERVER, "etcd-servers", "clusterConfig.etcd"),
    (API_SERVER, "oidc-*", "controlPlane.oidc"),
    (
        API_SERVER,
        "secure-port",
        "the Cluster's spec.clusterNetwork.apiServerPort",
    ),
    (API_SERVER, "service-cluster-ip-range", NETWORK),
    (CONTROLLER_MANAGER, "cluster-cidr", NETWORK),
    (CONTROLLER_MANAGER, "service-cluster-ip-range", NETWORK),
    (
        KUBELET,
        "image-credential-provider-*",
        "clusterConfig.imageRegistries",
    ),
    (KUBELET, "node-labels", "nodeLabels"),
    (KUBELET, "register-with-taints", "taints"),
    (
        KUBELET,
        "serialize-image-pulls",
        "kubeletConfiguration.maxParallelImagePulls",
    ),
    (
        KUBELET,
        "cluster-domain",
        "the Cluster's spec.clusterNetwork.serviceDomain",
    ),
];
const NETWORK: &str = "the Cluster's spec.clusterNetwork";

/// Each flag that `component` no longer has in `version`, with the first minor that lacks it.
pub(crate) fn removed(
    component: &str,
    version: &Version,
) -> impl Iterator<Item = (&'static str, u64)> {
    let own = REMOVED.into_iter().filter(move |(of, ..)| *of == component);
    let shared = (component != ETCD).then_some((KUBELET, 26, &OF_KLOG[..]));
    let gone = own
        .chain(shared)
        .filter(|(_, minor, _)| version.at_least(1, *minor));
    gone.flat_map(|(_, minor, flags)| flags.iter().map(move |flag| (*flag, minor)))
}

/// Refuses `flag`, which is a key of `variable`, if that variable may not give it to `component`.
pub(super) fn check<T>(
    item: &Item,
    variable: &Variable<T>,
    component: &str,
    flag: &str,
) -> Result<(), Finding> {
    let refuse =
        |message: String| Err(item.refuse(variable, FieldPath::default().key(flag), message));
    let is_inner = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-';
    if flag.starts_with('-') {
        return refuse("must be named without its dashes".to_owned());
    }
    if flag.is_empty() || !flag.chars().all(is_inner) {
        return refuse(
            "must be the name of a flag, in lower-case letters, digits and dashes".to_owned(),
        );
    }
    if let Some(owner) = owner(item, component, flag) {
        return refuse(format!("is set by {owner}, so use that instead"));
    }
    match removed(component, &item.version()?).find(|(gone, _)| *gone == flag) {
        Some((_, minor)) => refuse(format!("is a flag that Kubernetes 1.{minor} has removed")),
        None => Ok(()),
    }
}

fn owner(item: &Item, component: &str, flag: &str) -> Option<String> {
    // etcd has its own feature gates, and EKS has no variable for those of Kubernetes.
    if flag == GATES && component != ETCD && item.cluster.provider.name != EKS {
        return Some("clusterConfig.featureGates".to_owned());
    }
    // `oidc` has no field for this, and the file that it writes from 1.30 takes every algorithm.
    let is_free =
        flag == "oidc-signing-algs" && !item.version().is_ok_and(|version| version.at_least(1, 30));
    let has_registries =
        item.is_set(&IMAGE_REGISTRIES.definition) || item.is_set(&MIRROR.definition);
    if is_free || (flag.starts_with("image-credential-provider-") && !has_registries) {
        return None;
    }
    let covers = |owned: &str| {
        owned
            .strip_suffix('*')
            .map_or(flag == owned, |start| flag.starts_with(start))
    };
    match OWNED
        .iter()
        .find(|(of, owned, _)| *of == component && covers(owned))
    {
        Some((.., owner)) => Some((*owner).to_owned()),
        None => kubelet_flags::setting(flag)
            .filter(|_| component == KUBELET)
            .map(|setting| format!("kubeletConfiguration.{setting}")),
    }
}

//! The registry: which generators and rules each set of handlers runs.

use crate::generators::{Generator, kubeadm, nutanix};
use crate::rules::{self, Rule};
use crate::variables::{Definition, addons, control_plane, kubelet, node, registries};

/// One set of handlers, named `<name>-variables-v1`, `<name>-patches-v1` and `<name>-validate-v1`.
pub(crate) struct Provider {
    pub(crate) name: &'static str,
    /// In running order, which is part of the output: files and commands are appended.
    pub(crate) generators: Vec<&'static Generator>,
    pub(crate) rules: Vec<&'static Rule>,
    /// Variables that are accepted although no generator reads them. Setting one gives a warning.
    pub(crate) also_accepts: Vec<Definition>,
}

pub(crate) fn all() -> Vec<Provider> {
    vec![Provider {
        name: "nutanix",
        generators: vec![
            &nutanix::control_plane_endpoint::GENERATOR,
            &nutanix::kube_vip::GENERATOR,
            &nutanix::prism_central::GENERATOR,
            &nutanix::machine_details::GENERATOR,
            &nutanix::failure_domains::GENERATOR,
            &kubeadm::api_server_sans::GENERATOR,
        ],
        rules: rules::nutanix::RULES.iter().collect(),
        also_accepts: [addons::NUTANIX, KUBEADM_VARIABLES].concat(),
    }]
}

const KUBEADM_VARIABLES: &[Definition] = &[
    control_plane::AUTO_RENEW_CERTIFICATES.definition,
    control_plane::CORE_DNS.definition,
    control_plane::ENCRYPTION_AT_REST.definition,
    control_plane::ETCD.definition,
    control_plane::KUBE_PROXY.definition,
    control_plane::POD_SECURITY_ADMISSION.definition,
    kubelet::KUBELET.definition,
    kubelet::MAX_PARALLEL_IMAGE_PULLS.definition,
    node::NODE_REGISTRATION.definition,
    node::NTP.definition,
    node::PROXY.definition,
    node::TAINTS.definition,
    node::USERS.definition,
    registries::IMAGE_REGISTRIES.definition,
    registries::IMAGE_REPOSITORY.definition,
    registries::MIRROR.definition,
];

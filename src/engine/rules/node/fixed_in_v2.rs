use std::net::IpAddr;

use ipnet::IpNet;
use serde_json::Value;

use crate::base::finding::{Code, FieldPath, Finding, Place};
use crate::base::json;
use crate::engine::generators::containerd::{containerd_metrics, registries};
use crate::engine::generators::kubeadm::audit_policy::FIRST_POLICY;
use crate::engine::generators::node::no_proxy;
use crate::engine::generators::nutanix::kube_vip;
use crate::engine::item::Item;
use crate::engine::rules::{Rule, Topology, bootstrap, files};
use crate::engine::template::Target;
use crate::engine::variables::Root;
use crate::engine::variables::addons::{NUTANIX_CCM, NutanixCcm};
use crate::engine::variables::kubelet::{Enforcement, KUBELET};
use crate::engine::variables::node::PROXY;
use crate::engine::variables::nutanix::ENDPOINT;
use crate::engine::variables::registries::IMAGE_REPOSITORY;

const CODE: Code = Code::notice(
    "fixed-in-v2",
    "The class names the `-v1` handlers, and one of their known faults affects this Cluster. \
     Changing their output would replace machines, so the fault is fixed only in the `-v2` \
     handlers.",
);

pub(super) const RULE: Rule = Rule { code: &CODE, check };

pub(crate) const MOVE: &str = "move to a class that names the -v2 handlers; `topopatch diff` \
    shows which machines that replaces";

/// A callback that takes the place of a fault and a description of what goes wrong.
type Report<'a> = &'a mut dyn FnMut(Place, &str);

fn check(topology: &Topology, findings: &mut Vec<Finding>) {
    if !topology.facts.wants_notices || topology.items.iter().all(|(item, _)| item.since(2)) {
        return;
    }
    let report: Report = &mut |place, fault| {
        findings.push(
            CODE.at(place, format!("under the -v1 handlers, {fault}"))
                .help(MOVE),
        );
    };
    for (item, spec) in topology.nodes() {
        let is_kubeadm = Target::KUBEADM_NODES
            .iter()
            .any(|kind| kind.matches(&item.r#type));
        logins(item, is_kubeadm, report);
        proxy(item, report);
        if is_kubeadm {
            defaults(spec, report);
            kubelet(item, report);
            virtual_ip(item, spec, report);
        }
    }
    for (item, spec) in topology.templates(&Target::NUTANIX_CLUSTER) {
        let has_ccm = item.get(&NUTANIX_CCM).is_some_and(NutanixCcm::is_installed);
        if has_ccm && !spec["prismCentral"]["additionalTrustBundle"].is_null() {
            let fault = "the trust bundle makes the CCM stop checking Prism Central's certificate";
            report(item.place(&NUTANIX_CCM.definition, ""), fault);
        }
        if item.sees_variables() && !item.is_set(&NUTANIX_CCM.definition) {
            let fault = "a Cluster without addons.ccm is accepted, although its control plane \
                stays at one machine until you install a CCM";
            report(item.place(&NUTANIX_CCM.definition, ""), fault);
        }
    }
}

/// Faults that every Cluster of the class has are placed at the class's patch, so that they are
/// reported once.
fn defaults(spec: &Value, report: Report) {
    for file in files(spec) {
        let fault = match json::text(&file["content"]) {
            containerd_metrics::EXPOSED => {
                "containerd serves its metrics to the network, without authentication"
            }
            FIRST_POLICY => {
                "the audit log fills with the renewals of Leases and with health probes"
            }
            _ => continue,
        };
        report(Place::Request(FieldPath::default()), fault);
    }
}

fn kubelet(item: &Item, report: Report) {
    let Some(kubelet) = item.get(&KUBELET) else {
        return;
    };
    if kubelet.protect_kernel_defaults == Some(true) {
        let fault = "the kubelet starts only if the node image already has the kernel settings \
            that the kubelet requires";
        report(
            item.place(&KUBELET.definition, "protectKernelDefaults"),
            fault,
        );
    }
    if kubelet
        .enforce_node_allocatable
        .iter()
        .any(Enforcement::is_of_system)
    {
        let fault = "enforcing system-reserved limits the kubelet and containerd too, and stops \
            the kubelet on cgroups v1";
        report(
            item.place(&KUBELET.definition, "enforceNodeAllocatable"),
            fault,
        );
    }
}

fn virtual_ip(item: &Item, spec: &Value, report: Report) {
    let is_script = |file: &Value| file["path"] == kube_vip::SCRIPT.path;
    if bootstrap(spec)["format"] == "ignition" && files(spec).iter().any(is_script) {
        let fault = "kube-vip gets no access to the first API server of a new cluster that boots \
            with Ignition, so kubeadm init times out";
        report(item.place(&ENDPOINT.definition, "virtualIP"), fault);
    }
}

fn logins(item: &Item, is_kubeadm: bool, report: Report) {
    let config = item.config(Root::Cluster);
    let recorded =
        config.and_then(|config| registries::recorded(config, &item.cluster.builtin).ok());
    for registry in recorded.iter().flatten() {
        let has_system_images = item
            .get(&IMAGE_REPOSITORY)
            .is_some_and(|name| registry.holds(&name.0));
        if registry.logs_in() && registry.is_mirror {
            report(
                registry.place("url"),
                "the mirror's login is also sent to the registry of any image that the mirror \
                 lacks",
            );
        }
        if registry.logs_in() && is_kubeadm && (registry.is_mirror || has_system_images) {
            report(
                registry.place("url"),
                "kubeadm's images and pause are pulled without this login, so the node image must \
                 have them",
            );
        }
        if registry.ca.is_some() {
            report(
                registry.secret_place(),
                "no new machine gets its bootstrap data while this Secret is missing",
            );
        }
    }
}

fn proxy(item: &Item, report: Report) {
    let Some(proxy) = item.get(&PROXY).filter(|proxy| proxy.https.is_some()) else {
        return;
    };
    let is_direct = |name: &String| {
        proxy
            .additional_no
            .iter()
            .map(|entry| entry.0.as_str())
            .any(
                |entry| match (entry.parse::<IpNet>(), name.parse::<IpAddr>()) {
                    (Ok(network), Ok(address)) => network.contains(&address),
                    _ => name.ends_with(entry.trim_start_matches('*')),
                },
            )
    };
    if let Some(name) = no_proxy::endpoints(item)
        .iter()
        .find(|name| !is_direct(name))
    {
        let fault = format!(
            "kubelets reach their API server through the proxy, unless additionalNo has {name}"
        );
        report(item.place(&PROXY.definition, "https"), &fault);
    }
}

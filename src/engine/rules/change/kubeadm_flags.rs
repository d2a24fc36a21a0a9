//! What Cluster API passes on to kubeadm, and a program then refuses. It holds for any class.

use serde_json::Value;

use super::State;
use crate::base::finding::{Code, Finding};
use crate::base::json;
use crate::base::scalars::{Version, is_dns_label};

pub(super) const CODE: Code = Code::error(
    "component-never-starts",
    "The class gives a control plane component or the kubelet a flag that the Cluster's version of \
     Kubernetes has removed, or a volume whose name a Pod cannot have. Cluster API accepts both, and \
     the program then never starts.",
)
.at_admission();

pub(super) const IN_OTHER_CLASS: Code = Code::warning(
    "component-would-not-start",
    "It is `component-never-starts` in a class that does not name topopatch. Nothing refuses such a \
     Cluster, so it is rendered as Cluster API would create it.",
);

/// For a Cluster whose class is someone else's.
pub(crate) fn soften(finding: &mut Finding) {
    if *finding.code == CODE {
        finding.code = &IN_OTHER_CLASS;
    }
}

/// Each component, a flag, and the first minor of Kubernetes 1 that lacks it.
const REMOVED: [(&str, &str, u64); 12] = [
    ("apiServer", "cloud-config", 33),
    ("apiServer", "cloud-provider", 33),
    ("apiServer", "insecure-bind-address", 24),
    ("apiServer", "insecure-port", 24),
    ("controllerManager", "pod-eviction-timeout", 27),
    ("controllerManager", "port", 24),
    ("scheduler", "port", 24),
    (KUBELET, "azure-container-registry-config", 30),
    (KUBELET, "container-runtime", 27),
    (KUBELET, "keep-terminated-pod-volumes", 31),
    (KUBELET, "network-plugin", 24),
    (KUBELET, "pod-infra-container-image", 35),
];
const KUBELET: &str = "kubelet";

pub(super) fn check(state: &State, findings: &mut Vec<Finding>) {
    let Ok(version) = state.view().version().parse::<Version>() else {
        return;
    };
    let mut report = |message: String| {
        let finding = CODE.at(state.place("spec.topology.version"), message);
        findings.push(finding.help("correct the class's kubeadm template or its patches"));
    };
    for object in state.objects {
        let spec = match json::text(&object["kind"]) {
            "KubeadmControlPlane" => &object["spec"]["kubeadmConfigSpec"],
            "KubeadmConfigTemplate" => &object["spec"]["template"]["spec"],
            "KubeadmConfig" => &object["spec"],
            _ => continue,
        };
        let of_kubelet = ["initConfiguration", "joinConfiguration"]
            .map(|name| (KUBELET, &spec[name]["nodeRegistration"]["kubeletExtraArgs"]));
        let components = ["apiServer", "controllerManager", "scheduler"]
            .map(|name| (name, &spec["clusterConfiguration"][name]));
        let of_components = components.map(|(name, component)| (name, &component["extraArgs"]));
        for (component, args) in of_components
            .into_iter()
            .chain(of_kubelet)
            .filter(|(_, args)| !args.is_null())
        {
            for (_, flag, minor) in REMOVED
                .iter()
                .filter(|(of, _, minor)| *of == component && version.at_least(1, *minor))
            {
                if has(args, flag) {
                    report(format!(
                        "{component} is given the flag {flag}, which Kubernetes 1.{minor} has removed"
                    ));
                }
            }
        }
        for (component, settings) in components {
            let names = json::items(&settings["extraVolumes"])
                .iter()
                .map(|volume| json::text(&volume["name"]));
            for name in names.filter(|name| !is_dns_label(name)) {
                report(format!(
                    "{component} is given the volume {name:?}, but a name can have only lower-case letters, digits and dashes"
                ));
            }
        }
    }
}

/// Arguments are a map in v1beta1, and a list in v1beta2.
fn has(args: &Value, flag: &str) -> bool {
    args.get(flag).is_some() || json::items(args).iter().any(|arg| arg["name"] == flag)
}

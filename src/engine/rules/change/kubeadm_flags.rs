//! Settings that Cluster API passes on to kubeadm, but that a component then refuses. These checks
//! apply to any class.

use serde_json::Value;

use super::State;
use crate::base::finding::{Code, Finding};
use crate::base::json;
use crate::base::scalars::{Version, is_dns_label};
use crate::engine::generators::flags::{
    API_SERVER, CONTROLLER_MANAGER, KUBELET, SCHEDULER, removed,
};

pub(super) const CODE: Code = Code::error(
    "component-never-starts",
    "The class or a variable gives a control plane component or the kubelet a flag that the \
     Cluster's version of Kubernetes has removed, or a volume whose name a Pod cannot have. \
     Cluster API accepts both, and the program then never starts.",
)
.at_admission();

pub(super) const IN_OTHER_CLASS: Code = Code::warning(
    "component-would-not-start",
    "This is the same fault as `component-never-starts`, in a class that does not use topopatch. \
     Nothing refuses such a Cluster, so it is rendered as Cluster API would create it.",
);

/// Softens a finding for a Cluster whose class does not use topopatch.
pub(crate) fn soften(finding: &mut Finding) {
    if *finding.code == CODE {
        finding.code = &IN_OTHER_CLASS;
    }
}

pub(super) fn check(state: &State, findings: &mut Vec<Finding>) {
    let Ok(version) = state.view().version().parse::<Version>() else {
        return;
    };
    let mut report = |message: String| {
        let finding = CODE.at(state.place("spec.topology.version"), message);
        findings.push(
            finding.help("correct the class's kubeadm template, its patches or the variable"),
        );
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
        let components = [API_SERVER, CONTROLLER_MANAGER, SCHEDULER]
            .map(|name| (name, &spec["clusterConfiguration"][name]));
        let of_components = components.map(|(name, component)| (name, &component["extraArgs"]));
        for (component, args) in of_components
            .into_iter()
            .chain(of_kubelet)
            .filter(|(_, args)| !args.is_null())
        {
            for (flag, minor) in removed(component, &version) {
                if has(args, flag) {
                    report(format!(
                        "{component} is given the flag {flag}, which Kubernetes 1.{minor} has \
                         removed"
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
                    "{component} is given the volume {name:?}, but a name can have only \
                     lower-case letters, digits and dashes"
                ));
            }
        }
    }
}

/// Arguments are a map in v1beta1, and a list in v1beta2.
fn has(args: &Value, flag: &str) -> bool {
    args.get(flag).is_some() || json::items(args).iter().any(|arg| arg["name"] == flag)
}

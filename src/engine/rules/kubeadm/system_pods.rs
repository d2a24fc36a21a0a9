use crate::base::finding::{Code, Finding};
use crate::engine::rules::{Rule, Topology, mentions};
use crate::engine::template::Target;
use crate::engine::variables::control_plane::{POD_SECURITY_ADMISSION, PodSecurityLevel};

const CODE: Code = Code::error(
    "system-pods-refused",
    "A Pod Security Standard is enforced, and `kube-system` is not exempt. Unless the class \
     labels that namespace `privileged`, the API server refuses kube-proxy and the mirror Pods \
     that Cluster API uses to check the control plane's health.",
)
.since(2);

pub(super) const RULE: Rule = Rule { code: &CODE, check };

fn check(topology: &Topology, findings: &mut Vec<Finding>) {
    for (item, spec) in topology.templates(&Target::KUBEADM_CONTROL_PLANE) {
        let Some(security) = item.get(&POD_SECURITY_ADMISSION) else {
            continue;
        };
        let mut exempt = security.exemptions.namespaces.iter();
        if security.enforce != PodSecurityLevel::Privileged
            && !exempt.any(|namespace| namespace.as_str() == "kube-system")
            && !mentions(spec, "pod-security.kubernetes.io/enforce")
        {
            let place = item.place(&POD_SECURITY_ADMISSION.definition, "exemptions.namespaces");
            let finding = CODE.of_field(place, "must list kube-system");
            let help = "add kube-system to your list, which replaces the default list";
            findings.push(finding.help(help).affecting(&item.owner));
        }
    }
}

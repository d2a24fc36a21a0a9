use crate::base::finding::{Code, Finding};
use crate::engine::rules::{Rule, Topology, mentions};
use crate::engine::template::Target;
use crate::engine::variables::control_plane::{KUBE_PROXY, KubeProxyMode};
use crate::engine::variables::flags::FEATURE_GATES;

const CODE: Code = Code::error(
    "nftables-unavailable",
    "kube-proxy's `nftables` mode is off by default before Kubernetes 1.31, and absent before \
     1.29. Unless the class turns on the feature gate `NFTablesProxyMode`, kube-proxy does not \
     start.",
)
.since(2);

pub(super) const RULE: Rule = Rule { code: &CODE, check };

const GATE: &str = "NFTablesProxyMode";

fn check(topology: &Topology, findings: &mut Vec<Finding>) {
    for (item, spec) in topology.templates(&Target::KUBEADM_CONTROL_PLANE) {
        let mode = item.get(&KUBE_PROXY).and_then(|proxy| proxy.mode.as_ref());
        // That variable does not reach kube-proxy.
        let is_of_variable = item
            .get(&FEATURE_GATES)
            .is_some_and(|gates| gates.0.contains_key(GATE));
        if let (Some(KubeProxyMode::Nftables), Ok(version)) = (mode, item.version())
            && !version.at_least(1, 31)
            && !(version.at_least(1, 29) && mentions(spec, GATE) && !is_of_variable)
        {
            let message =
                format!("nftables needs Kubernetes 1.31 or later, but the Cluster has {version}");
            let finding = CODE.at(item.place(&KUBE_PROXY.definition, "mode"), message);
            findings.push(finding.affecting(&item.owner));
        }
    }
}

use crate::base::finding::{Code, Finding};
use crate::engine::rules::{Rule, Topology, mentions};
use crate::engine::template::Target;
use crate::engine::variables::control_plane::{KUBE_PROXY, KubeProxyMode};

const CODE: Code = Code::error(
    "nftables-unavailable",
    "kube-proxy's `nftables` mode is off by default before Kubernetes 1.31, and absent before \
     1.29. Unless the class turns on the feature gate `NFTablesProxyMode`, kube-proxy does not \
     start.",
)
.since(2);

pub(super) const RULE: Rule = Rule { code: &CODE, check };

fn check(topology: &Topology, findings: &mut Vec<Finding>) {
    for (item, spec) in topology.templates(&Target::KUBEADM_CONTROL_PLANE) {
        let mode = item.get(&KUBE_PROXY).and_then(|proxy| proxy.mode.as_ref());
        if let (Some(KubeProxyMode::Nftables), Ok(version)) = (mode, item.version())
            && !version.at_least(1, 31)
            && !(version.at_least(1, 29) && mentions(spec, "NFTablesProxyMode"))
        {
            let message = format!("nftables needs Kubernetes 1.31, and this is {version}");
            let finding = CODE.at(item.place(&KUBE_PROXY.definition, "mode"), message);
            findings.push(finding.affecting(&item.owner));
        }
    }
}

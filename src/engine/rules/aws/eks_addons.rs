use crate::base::finding::{Code, FieldPath, Finding};
use crate::engine::rules::{Rule, Topology, entries};
use crate::engine::template::{self, Target};
use crate::engine::variables::aws::KUBE_PROXY;

const CODE: Code = Code::error(
    "invalid-eks-addons",
    "The EKS control plane installs `kube-proxy` or `vpc-cni` as an add-on and also disables it. \
     Or it uses IPv6 and lists no add-ons, or a `vpc-cni` older than 1.10.2.",
);

pub(super) const RULE: Rule = Rule { code: &CODE, check };

fn check(topology: &Topology, findings: &mut Vec<Finding>) {
    for (item, spec) in topology.templates(&Target::EKS_CONTROL_PLANE) {
        let mut report = |place, message: &str| findings.push(CODE.of_field(place, message));
        let addon = |name| entries(&spec["addons"]).find(|(_, addon)| addon["name"] == name);

        if spec["kubeProxy"]["disable"] == true && addon("kube-proxy").is_some() {
            let place = item.blame(&KUBE_PROXY.definition, "mode", "kubeProxy.disable");
            report(
                place,
                "disables kube-proxy, which is listed among the add-ons of EKS",
            );
        }
        if spec["vpcCni"]["disable"] == true && addon("vpc-cni").is_some() {
            let place = template::place(&item.id, "vpcCni.disable");
            report(
                place,
                "disables vpc-cni, which is listed among the add-ons of EKS",
            );
        }
        if spec["network"]["vpc"]["ipv6"].is_null() {
            continue;
        }
        if entries(&spec["addons"]).next().is_none() {
            report(
                template::place(&item.id, "addons"),
                "must be listed for IPv6",
            );
        }
        if let Some((index, cni)) = addon("vpc-cni")
            && numbers(cni["version"].as_str().unwrap_or_default()) < vec![1, 10, 2]
        {
            let field = FieldPath::from("addons").index(index).key("version");
            report(
                template::place(&item.id, field),
                "must be 1.10.2 or later for IPv6",
            );
        }
    }
}

/// The numbers that start a version such as `v1.10.2-eksbuild.1`. Semantic versioning would sort
/// that example before 1.10.2.
fn numbers(version: &str) -> Vec<u64> {
    let parts = version.trim_start_matches('v').split(['.', '-', '+']);
    parts.map_while(|part| part.parse().ok()).collect()
}

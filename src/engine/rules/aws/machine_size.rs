use crate::base::finding::Finding;
use crate::base::json;
use crate::engine::generators::kubeadm::node_registration::is_ignored;
use crate::engine::rules::room::TOO_SMALL;
use crate::engine::rules::{Rule, Topology};
use crate::engine::template::Target;
use crate::engine::variables::aws::INSTANCE_TYPE;

pub(super) const RULE: Rule = Rule {
    code: &TOO_SMALL,
    check,
};

fn check(topology: &Topology, findings: &mut Vec<Finding>) {
    for [(item, spec), (node, bootstrap)] in topology.machines(&Target::AWS_MACHINE) {
        let name = json::text(&spec["instanceType"]);
        let mut failed = failed_checks(name)
            .iter()
            .filter(|(check, _)| !is_ignored(bootstrap, check));
        if let Some((_, needed)) = failed.next().filter(|_| !node.r#type.role.is_worker()) {
            let message =
                format!("kubeadm needs {needed} on a control plane machine, but {name} has less");
            let place = item.blame(&INSTANCE_TYPE.of(item).definition, "", "instanceType");
            findings.push(TOO_SMALL.at(place, message).affecting(&item.owner).since(2));
        }
    }
}

/// kubeadm's checks that an instance type is known to fail, each with what it asks for.
fn failed_checks(instance_type: &str) -> &'static [(&'static str, &'static str)] {
    const CPU: (&str, &str) = ("NumCPU", "2 CPUs");
    const MEMORY: (&str, &str) = ("Mem", "1700 MB of memory");
    match instance_type.split_once('.') {
        Some(("t1" | "t2", "nano" | "micro")) => &[CPU, MEMORY],
        Some((_, "nano" | "micro")) => &[MEMORY],
        Some(("t2" | "m1", "small")) => &[CPU],
        // Only these families have two CPUs at that size.
        Some((family, "medium")) if !family.starts_with('t') && family != "c1" => &[CPU],
        _ => &[],
    }
}

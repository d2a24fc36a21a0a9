use serde_json::Value;

use super::{machine_devices, machine_size, placeholder, placement};
use crate::base::finding::{Code, FieldPath, Finding, Place, Segment};
use crate::engine::etcd::{self, Machines};
use crate::engine::rules::{Facts, Rule, Topology, entries};
use crate::engine::template::Target;
use crate::engine::variables::etcd::{MANAGED, MANAGED_DETAILS};

const NAME_TOO_LONG: Code = Code::error(
    "etcd-name-too-long",
    "A Cluster with `etcd.managed` has a name of more than 58 characters. `<cluster>-etcd` is the \
     value of a label on each etcd Machine, and would be too long for a label, so no etcd Machine \
     could be created.",
);

const BLOCKS_MOVE: Code = Code::warning(
    "etcd-blocks-move",
    "`clusterctl move` refuses a namespace that has a Machine without a Node, and an etcd Machine \
     never has one. So one Cluster with `etcd.managed` keeps every Cluster in its namespace from \
     being moved.",
);

/// This rule also runs the rules for other machines, and reports their findings under their codes.
pub(super) const RULE: Rule = Rule {
    code: &NAME_TOO_LONG,
    check,
};

pub(super) const MOVE_RULE: Rule = Rule {
    code: &BLOCKS_MOVE,
    check: warn_of_move,
};

const LONGEST_LABEL: usize = 63;

fn check(topology: &Topology, findings: &mut Vec<Finding>) {
    for (item, _) in topology.templates(&Target::KUBEADM_CONTROL_PLANE) {
        let config = item.cluster_config.as_ref();
        match config.and_then(|config| Machines::of(&item.cluster, config).transpose()) {
            Some(Ok(machines)) => {
                findings.extend(faults(&machines));
                check_placement(topology, &machines, findings);
            }
            // The control plane's own generators have reported a fault of any other variable.
            Some(Err(finding)) if is_ours(&finding.place) => findings.push(finding),
            _ => {}
        }
    }
}

fn is_ours(place: &Place) -> bool {
    let ours = FieldPath::from(MANAGED.definition.path);
    matches!(place, Place::Variable { field, .. } if field.segments().starts_with(ours.segments()))
}

/// Returns the faults of the etcd machines themselves. The controller calls this too, because it
/// acts on the variable whether or not Cluster API accepts the topology.
pub(crate) fn faults(machines: &Machines) -> Vec<Finding> {
    let alone = Topology {
        items: vec![(&machines.item, &machines.machine)],
        facts: &Facts::default(),
    };
    let mut findings = Vec::new();
    for rule in [machine_devices::RULE, machine_size::RULE, placeholder::RULE] {
        (rule.check)(&alone, &mut findings);
    }
    for finding in &mut findings {
        if let Place::Object { field, .. } = &finding.place {
            finding.place = machines.place(in_variable(field));
            // The help text is about editing a class's template, which etcd machines do not have.
            finding.help = None;
        }
    }
    let cluster = &machines.item.cluster;
    let excess = (etcd::name(&cluster.builtin.name).len()).saturating_sub(LONGEST_LABEL);
    if excess > 0 {
        let longest = cluster.builtin.name.len() - excess;
        let message = format!("must have at most {longest} characters with etcd.managed");
        findings.push(NAME_TOO_LONG.of_field(cluster.builtin.place("metadata.name"), message));
    }
    findings
}

/// The field of the variable that fills a field below the template's `spec.template.spec`.
fn in_variable(field: &FieldPath) -> FieldPath {
    let segments = field.segments().iter().skip(3);
    segments.fold(MANAGED_DETAILS.into(), |path: FieldPath, step| match step {
        Segment::Key(key) if key == "subnet" => path.key("subnets"),
        Segment::Key(key) => path.key(key),
        Segment::Index(index) => path.index(*index),
    })
}

/// etcdadm-controller spreads its Machines over every failure domain that the Cluster has.
fn check_placement(topology: &Topology, machines: &Machines, findings: &mut Vec<Finding>) {
    let Some((_, spec)) = topology.templates(&Target::NUTANIX_CLUSTER).next() else {
        return;
    };
    let has_any = |list: &Value| entries(list).next().is_some();
    let has_domains =
        has_any(&spec["controlPlaneFailureDomains"]) || has_any(&spec["failureDomains"]);
    for (name, in_template) in [("cluster", "cluster"), ("subnets", "subnet")] {
        let (message, help) = match (has_domains, machines.machine.get(in_template)) {
            (true, Some(_)) => (
                format!("{name:?} must not be set when failureDomains are configured"),
                "remove it: the control plane's failure domains place the etcd machines too",
            ),
            (false, None) if !topology.facts.partial => (
                format!("{name:?} must be set when failureDomains are not configured"),
                "set cluster and subnets, or give the control plane failure domains",
            ),
            _ => continue,
        };
        let place = machines.place(FieldPath::from(MANAGED_DETAILS).key(name));
        findings.push(placement::CODE.at(place, message).help(help));
    }
}

fn warn_of_move(topology: &Topology, findings: &mut Vec<Finding>) {
    for (item, _) in topology.templates(&Target::KUBEADM_CONTROL_PLANE) {
        if item.is_set(&MANAGED.definition) {
            let message = "clusterctl move will refuse every Cluster in this namespace";
            let finding = BLOCKS_MOVE.at(item.place(&MANAGED.definition, ""), message);
            findings
                .push(finding.help("give this Cluster its own namespace, or use etcd.external"));
        }
    }
}

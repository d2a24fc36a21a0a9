use crate::base::finding::{Code, FieldPath, Finding};
use crate::engine::rules::{Rule, Topology, repeats};
use crate::engine::template::Target;
use crate::engine::variables::nutanix::FAILURE_DOMAINS;

const CODE: Code = Code::error(
    "invalid-failure-domains",
    "The control plane lists a failure domain twice, or lists any while the class still has the \
     deprecated inline `failureDomains`. The API server would refuse the NutanixCluster.",
);

pub(super) const RULE: Rule = Rule { code: &CODE, check };

const FIELD: &str = "controlPlaneFailureDomains";

fn check(topology: &Topology, findings: &mut Vec<Finding>) {
    let variable = &FAILURE_DOMAINS.definition;
    for (item, spec) in topology.templates(&Target::NUTANIX_CLUSTER) {
        for (index, first) in repeats(&spec[FIELD]) {
            let entry = |list: &str| FieldPath::from(list).index(index);
            let place = item.blame(variable, entry(""), entry(FIELD));
            findings.push(CODE.of_field(place, format!("repeats entry {first}")));
        }
        if spec[FIELD].is_array() && spec["failureDomains"].is_array() {
            let message = format!("cannot be combined with failureDomains in {}", item.id);
            let help =
                "replace the class's inline failureDomains with NutanixFailureDomain objects";
            findings.push(
                CODE.of_field(item.blame(variable, "", FIELD), message)
                    .help(help),
            );
        }
    }
}

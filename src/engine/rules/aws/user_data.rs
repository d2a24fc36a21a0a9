use crate::base::finding::Finding;
use crate::engine::rules::{Rule, Topology, user_data};
use crate::engine::template::Target;

pub(super) const RULE: Rule = Rule {
    code: &user_data::CODE,
    check,
};

const LIMIT: usize = 16_384;

fn check(topology: &Topology, findings: &mut Vec<Finding>) {
    for [(_, machine), node] in topology.machines(&Target::AWS_MACHINE) {
        if user_data::goes_to_ec2(machine) {
            let is_compressed =
                machine["uncompressedUserData"] == false && machine["ignition"].is_null();
            findings.extend(user_data::check(node, "EC2", LIMIT, is_compressed));
        }
    }
}

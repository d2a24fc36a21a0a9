use crate::base::finding::{Code, Finding};
use crate::engine::rules::{Rule, Topology};
use crate::engine::variables::node::{NTP, USERS};

const CODE: Code = Code::warning(
    "no-effect-on-docker",
    "`users` or `ntp` is set for the Docker provider, which carries out only cloud-init's \
     `write_files` and `runcmd`.",
);

pub(super) const RULE: Rule = Rule { code: &CODE, check };

fn check(topology: &Topology, findings: &mut Vec<Finding>) {
    for (item, _) in topology.nodes() {
        let has_users = item.get(&USERS).is_some_and(|users| !users.0.is_empty());
        let users = has_users.then(|| item.place(&USERS.definition, ""));
        let ntp = item.get(&NTP).map(|_| item.place(&NTP.definition, ""));
        for place in users.into_iter().chain(ntp) {
            let message =
                "has no effect, as the Docker provider only writes files and runs commands";
            findings.push(CODE.of_field(place, message).affecting(&item.owner));
        }
    }
}

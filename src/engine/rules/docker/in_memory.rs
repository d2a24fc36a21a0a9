use crate::base::finding::{Code, Finding};
use crate::engine::rules::{Rule, Topology};
use crate::engine::template::Target;
use crate::engine::variables::docker::CUSTOM_IMAGE;

const CODE: Code = Code::warning(
    "image-not-used",
    "`docker.customImage` is set for machines with the `inMemory` backend, which run no container.",
);

pub(super) const RULE: Rule = Rule { code: &CODE, check };

fn check(topology: &Topology, findings: &mut Vec<Finding>) {
    let image = &CUSTOM_IMAGE.definition;
    let pools = topology.templates(&Target::DEV_POOL);
    for (item, spec) in topology.templates(&Target::DEV_MACHINE).chain(pools) {
        if item.is_set(image) && !spec["backend"]["inMemory"].is_null() {
            let message = "has no effect on machines with the inMemory backend";
            findings.push(
                CODE.of_field(item.place(image, ""), message)
                    .affecting(&item.owner),
            );
        }
    }
}

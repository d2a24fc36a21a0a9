use super::kubelets;
use crate::base::finding::{Code, Finding};
use crate::engine::rules::{Rule, Topology};
use crate::engine::variables::kubelet::MAX_PARALLEL_IMAGE_PULLS;

const CODE: Code = Code::warning(
    "kubelet-pull-limit-ignored",
    "The deprecated `maxParallelImagePullsPerNode` is set, and some nodes ignore it because they \
     have `kubeletConfiguration.maxParallelImagePulls`.",
);

pub(super) const RULE: Rule = Rule { code: &CODE, check };

fn check(topology: &Topology, findings: &mut Vec<Finding>) {
    let deprecated = &MAX_PARALLEL_IMAGE_PULLS.definition;
    for (item, kubelet) in kubelets(topology) {
        if kubelet.max_parallel_image_pulls.is_some() && item.is_set(deprecated) {
            let message = "is ignored, as kubeletConfiguration.maxParallelImagePulls is set";
            let finding = CODE.of_field(item.place(deprecated, ""), message);
            let help = "set maxParallelImagePulls for every node, and remove this variable";
            findings.push(finding.help(help).affecting(&item.owner));
        }
    }
}

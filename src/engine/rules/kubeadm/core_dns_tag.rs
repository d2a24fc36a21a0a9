use crate::base::finding::{Code, FieldPath, Finding};
use crate::base::scalars::ImageVersion;
use crate::engine::rules::{Rule, Topology, text};
use crate::engine::template::Target;
use crate::engine::variables::control_plane::CORE_DNS;

const CODE: Code = Code::error(
    "invalid-coredns-tag",
    "The tag of CoreDNS is not a version. The control plane provider reads the version from it to \
     migrate the Corefile, and refuses a KubeadmControlPlane with any other tag.",
);

pub(super) const RULE: Rule = Rule { code: &CODE, check };

const FIELD: &str = "kubeadmConfigSpec.clusterConfiguration.dns.imageTag";

fn check(topology: &Topology, findings: &mut Vec<Finding>) {
    for (item, spec) in topology.templates(&Target::KUBEADM_CONTROL_PLANE) {
        let tag = FieldPath::from(FIELD).find(spec).and_then(text);
        if tag.is_some_and(|tag| ImageVersion::of_tag(tag).is_none()) {
            let place = item.blame(&CORE_DNS.definition, "image.tag", FIELD);
            let finding = CODE.of_field(place, "must be a version such as v1.12.1");
            findings.push(finding.affecting(&item.owner));
        }
    }
}

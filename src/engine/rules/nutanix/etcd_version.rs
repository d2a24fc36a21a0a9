use crate::base::finding::{Code, Finding};
use crate::base::scalars::ImageVersion;
use crate::engine::generators::kubeadm::node_registration::is_ignored;
use crate::engine::rules::{Rule, Topology};
use crate::engine::template::Target;
use crate::engine::variables::etcd::MANAGED;

const CODE: Code = Code::error(
    "etcd-too-old",
    "The version of managed etcd is below the minimum that kubeadm requires of external etcd in \
     the Cluster's version of Kubernetes. etcd would come up, and kubeadm would then refuse to \
     use it.",
)
.since(2);

pub(super) const RULE: Rule = Rule { code: &CODE, check };

/// The oldest etcd that a kubeadm accepts. Patch releases have raised it, and later ones may again.
fn minimum(kubernetes: [u64; 3]) -> ImageVersion {
    ImageVersion(match kubernetes {
        [1, ..=30, _] => [3, 2, 18],
        [1, 31, ..14] | [1, 32, ..10] | [1, 33, ..6] | [1, 34, ..2] => [3, 5, 11],
        _ => [3, 5, 24],
    })
}

fn check(topology: &Topology, findings: &mut Vec<Finding>) {
    for (item, spec) in topology.templates(&Target::KUBEADM_CONTROL_PLANE) {
        let etcd = item
            .get(&MANAGED)
            .and_then(|managed| ImageVersion::of_tag(&managed.version));
        let (Some(etcd), Ok(kubernetes)) = (etcd, item.version()) else {
            continue;
        };
        let minimum = minimum(kubernetes.numbers());
        if etcd < minimum && !is_ignored(spec, "ExternalEtcdVersion") {
            let message =
                format!("must be at least {minimum} for kubeadm {kubernetes}, but is {etcd}");
            findings.push(CODE.of_field(item.place(&MANAGED.definition, "version"), message));
        }
    }
}

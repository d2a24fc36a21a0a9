//! The ranges for Pods and for Services are large enough.

use super::network;
use crate::analysis::preflight::question::{Answer, Check, Objection, Question};
use crate::analysis::preflight::site::Site;
use crate::base::finding::{Code, Owner};
use crate::base::json;

const TOO_SMALL: Code = Code::error(
    "network-range-too-small",
    "The Cluster's IPv4 range for Pods has a prefix of /24 or longer. Kubernetes gives each node a \
     /24 of that range, so no second node could run Pods, not even during an upgrade.",
);

const SMALL: Code = Code::warning(
    "network-range-small",
    "The Cluster's IPv4 range for Pods or for Services has a prefix of /21 or longer. That leaves \
     room for at most 8 nodes or 2,046 Services, and the range cannot be changed later.",
);

pub(super) const CHECK: Check = Check {
    noun: "range size",
    codes: &[&TOO_SMALL, &SMALL],
    caren: Some("NutanixCIDRValidation"),
    needs: None,
};

const NODE_PREFIX: u8 = 24;
const FLAGS: &str = "spec.kubeadmConfigSpec.clusterConfiguration.controllerManager.extraArgs";

pub(super) fn questions(site: &Site) -> Vec<Question> {
    let flags = json::get(site.control_plane, FLAGS);
    let has_own_prefix =
        flags.is_some_and(|flags| flags.to_string().contains("node-cidr-mask-size"));
    let questions = network::ranges(site)
        .into_iter()
        .map(|(purpose, range, field)| {
            let prefix = range.prefix_len();
            let fault = |code, room: String| {
                let message = format!("{range}, the range for {purpose}, has room for {room}");
                Err(Objection::fault(code, message)
                    .help("choose a larger range, such as a /16".to_owned()))
            };
            let answer: Answer = match prefix {
                ..=20 => Ok(()),
                _ if purpose != "Pods" || has_own_prefix => {
                    fault(&SMALL, format!("only {} addresses", 1_u32 << (32 - prefix)))
                }
                NODE_PREFIX.. => fault(&TOO_SMALL, "one node at most".to_owned()),
                _ => fault(
                    &SMALL,
                    format!("only {} nodes", 1 << (NODE_PREFIX - prefix)),
                ),
            };
            let subject = CHECK.subject(
                format!("the size of {range}"),
                &field.origin,
                &Owner::Cluster,
            );
            subject.asking(|_| async { answer })
        });
    questions.collect()
}

use crate::base::finding::{Code, FieldPath, Finding};
use crate::engine::rules::{Rule, Topology};
use crate::engine::template::Target;
use crate::engine::variables::control_plane::AUTO_RENEW_CERTIFICATES;

const CODE: Code = Code::error(
    "endless-certificate-renewal",
    "`daysBeforeExpiry` is at least as long as the certificates are valid. Each new control plane \
     machine is then due for replacement at once, and the rollout never ends.",
)
.since(2);

pub(super) const RULE: Rule = Rule { code: &CODE, check };

/// How long kubeadm's certificates last unless the class says otherwise.
const DEFAULT_VALIDITY: i64 = 365;

fn check(topology: &Topology, findings: &mut Vec<Finding>) {
    for (item, spec) in topology.templates(&Target::KUBEADM_CONTROL_PLANE) {
        let cluster = &spec["kubeadmConfigSpec"]["clusterConfiguration"];
        let validity = cluster["certificateValidityPeriodDays"].as_i64();
        let validity = validity.unwrap_or(DEFAULT_VALIDITY);
        // v1beta2, then v1beta1.
        for parent in ["rollout.before", "rolloutBefore"] {
            let field = FieldPath::from(parent).key("certificatesExpiryDays");
            let days = field.find(spec).and_then(serde_json::Value::as_i64);
            if days.is_some_and(|days| days >= validity) {
                let variable = &AUTO_RENEW_CERTIFICATES.definition;
                let place = item.blame(variable, "daysBeforeExpiry", field);
                let message = format!(
                    "must be below {validity}, the number of days that the certificates are valid"
                );
                findings.push(CODE.of_field(place, message).affecting(&item.owner));
            }
        }
    }
}

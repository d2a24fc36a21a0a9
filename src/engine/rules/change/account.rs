use serde::Deserialize;

use super::{State, consent};
use crate::base::finding::{Code, Finding};
use crate::base::json;
use crate::engine::rules::text;
use crate::engine::variables::aws::IDENTITY;
use crate::engine::variables::nutanix::{PRISM_CENTRAL, PrismUrl};

pub(super) const CODE: Code = Code::error(
    "account-changed",
    "An update gives a running cluster another Prism Central or another AWS identity. If the \
     provider does not find the cluster's machines there, it reports them as failed, and health \
     checks then delete their Nodes. If the new setting reaches the same machines, you can allow \
     the change with the annotation `topopatch.io/allow-change`.",
);

/// The identity that the AWS provider gives a cluster that names none.
const DEFAULT_IDENTITY: &str = "AWSClusterControllerIdentity/default";

pub(super) fn check(old: &State, new: &State, findings: &mut Vec<Finding>) {
    if old.may_be_running() {
        findings.extend(prism_central(old, new));
        findings.extend(aws_identity(old, new));
    }
}

fn prism_central(old: &State, new: &State) -> Option<Finding> {
    let [before, after] = [old, new].map(|state| state.variable(&PRISM_CENTRAL.definition, "url"));
    let [from, to] = [(old, &before), (new, &after)].map(|(state, variable)| {
        let host = match state.object("NutanixCluster") {
            Some(object) => text(&object["spec"]["prismCentral"]["address"])?.to_owned(),
            None => PrismUrl::deserialize(variable.value?)
                .ok()?
                .host
                .as_str()
                .to_owned(),
        };
        Some(host.to_ascii_lowercase())
    });
    let (from, to) = from.zip(to).filter(|(from, to)| from != to)?;
    let message = format!("a running cluster cannot move from Prism Central {from} to {to}");
    let refusal = CODE.at(new.blame(&before, after), message);
    let precondition = "if the new Prism Central manages the cluster's machines";
    consent::require(new, ("prism-central", &to), precondition, refusal)
}

fn aws_identity(old: &State, new: &State) -> Option<Finding> {
    let (variable, [from, to]) = super::aws_clusters(old, new, &IDENTITY)?;
    let [from, to] = [from, to].map(|object| {
        let identity = object["spec"].get("identityRef")?;
        let [kind, name] = ["kind", "name"].map(|key| json::text(&identity[key]));
        Some(format!("{kind}/{name}"))
    });
    // The rule `immutable-field` checks a removal.
    let (from, to) = (from.unwrap_or(DEFAULT_IDENTITY.to_owned()), to?);
    (from != to).then_some(())?;
    let [before, after] = [old, new].map(|state| state.variable(&variable, ""));
    let message = format!("a running cluster cannot move from {from} to {to}");
    let refusal = CODE.at(new.blame(&before, after), message);
    let precondition = "if both identities are in the same AWS account";
    consent::require(new, ("aws-identity", &to), precondition, refusal)
}

use std::fmt;

use serde_json::Value;

use super::{State, consent};
use crate::base::finding::{Code, Finding};
use crate::base::json;
use crate::engine::generators::nutanix::kube_vip::MANIFEST;
use crate::engine::rules::text;
use crate::engine::variables::nutanix::{ENDPOINT, MACHINE_DETAILS};

pub(super) const CODE: Code = Code::error(
    "virtual-ip-changed",
    "An update adds, removes or moves the virtual IP of a running cluster, or moves the machines \
     that hold it to another subnet. After the control plane's rollout, either nothing answers at \
     the endpoint or two servers do. If you have prepared for the change, allow it with the \
     annotation `topopatch.io/allow-change`.",
);

#[derive(PartialEq)]
struct VirtualIp<'a> {
    address: &'a str,
    port: u64,
}

impl<'a> VirtualIp<'a> {
    fn of(state: &State<'a>) -> Option<Self> {
        let endpoint = state.of_control_plane(&ENDPOINT.definition, "").value?;
        let own = &endpoint.get("virtualIP").filter(|v| v.is_object())?["configuration"];
        // A class without our patch, or a later patch, leaves the variable without effect.
        if state.object("KubeadmControlPlane").is_some() && manifest(state).is_none() {
            return None;
        }
        Some(Self {
            address: text(&own["address"]).or(text(&endpoint["host"]))?,
            port: own["port"].as_u64().or(endpoint["port"].as_u64())?,
        })
    }

    /// Whether the class runs a kube-vip of its own for this address.
    fn is_held_by_class(&self, state: &State) -> bool {
        manifest(state).is_some_and(|text| announces(text, self.address))
    }
}

impl fmt::Display for VirtualIp<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.address, self.port)
    }
}

pub(super) fn check(old: &State, new: &State, findings: &mut Vec<Finding>) {
    let endpoint = |state: &State| {
        let variable = state.variable(&ENDPOINT.definition, "").value?;
        Some([variable["host"].clone(), variable["port"].clone()])
    };
    // The rule `endpoint-changed` checks that case, and allows a return to the endpoint in use.
    let endpoint_moves = (endpoint(old).zip(endpoint(new))).is_some_and(|(a, b)| a != b);
    if !old.may_be_running() || endpoint_moves {
        return;
    }
    let [from, to] = [old, new].map(VirtualIp::of);
    let (message, precondition) = match (&from, &to) {
        (Some(from), Some(to)) if from == to => return findings.extend(subnet(old, new, from)),
        (Some(from), Some(to)) => (
            format!("the virtual IP cannot move from {from} to {to}"),
            "once the endpoint leads to both addresses",
        ),
        (Some(from), None) if !from.is_held_by_class(new) => (
            format!("the virtual IP cannot be removed, since nothing would answer at {from}"),
            "once a load balancer serves the endpoint",
        ),
        (None, Some(to)) if old.shows_settings() && !to.is_held_by_class(old) => (
            format!("a virtual IP cannot be added, since something else may answer at {to}"),
            "once nothing else holds that address",
        ),
        _ => return,
    };
    let [before, after] = [old, new].map(|s| s.of_control_plane(&ENDPOINT.definition, "virtualIP"));
    let target = to.map_or(consent::NONE.to_owned(), |to| to.to_string());
    let refusal = CODE.at(new.blame(&before, after), message);
    let change = ("virtual-ip", target.as_str());
    findings.extend(consent::require(new, change, precondition, refusal));
}

/// kube-vip announces the address on the machine's first network only.
fn subnet(old: &State, new: &State, held: &VirtualIp) -> Option<Finding> {
    fn first(subnets: Option<&Value>) -> Option<&str> {
        let subnet = subnets?.get(0)?;
        text(&subnet[text(&subnet["type"])?])
    }
    let [before, after] =
        [old, new].map(|state| state.of_control_plane(&MACHINE_DETAILS.definition, "subnets"));
    let (from, to) = (first(before.value)?, first(after.value)?);
    (from != to).then_some(())?;
    let message = format!(
        "the machines that hold the virtual IP {} cannot move from the subnet {from:?} to {to:?}",
        held.address
    );
    let refusal = CODE.at(after.place, message);
    let precondition = "if that address is part of the new subnet too";
    consent::require(new, ("control-plane-subnet", to), precondition, refusal)
}

/// The text of kube-vip's static Pod, which is empty if it comes from a Secret.
fn manifest<'a>(state: &State<'a>) -> Option<&'a str> {
    let files = &state.object("KubeadmControlPlane")?["spec"]["kubeadmConfigSpec"]["files"];
    let file = json::items(files).iter().find(|f| f["path"] == MANIFEST)?;
    Some(json::text(&file["content"]))
}

/// Whether the kube-vip in `manifest` is told to hold `address`, by its environment or by a flag.
fn announces(manifest: &str, address: &str) -> bool {
    let pod: Value = serde_yaml::from_str(manifest).unwrap_or_default();
    json::items(&pod["spec"]["containers"])
        .iter()
        .any(|container| {
            let variables = json::items(&container["env"]).iter();
            let variables =
                variables.filter(|v| v["name"] == "address" || v["name"] == "vip_address");
            let words = ["command", "args"].map(|key| json::items(&container[key]));
            let values = variables
                .map(|variable| &variable["value"])
                .chain(words.into_iter().flatten());
            let mut addresses = values.flat_map(|value| json::text(value).split([',', '=']));
            addresses.any(|other| other == address)
        })
}

#[cfg(test)]
mod tests {
    use super::announces;

    #[test]
    fn only_a_setting_of_kube_vip_holds_an_address() {
        for (container, is_held) in [
            ("{env: [{name: address, value: 192.0.2.1}]}", true),
            (
                "{env: [{name: vip_address, value: '2001:db8::1,192.0.2.1'}]}",
                true,
            ),
            ("{args: [manager, --address=192.0.2.1]}", true),
            ("{env: [{name: address, value: 192.0.2.10}]}", false),
            ("{env: [{name: bgp_peeraddress, value: 192.0.2.1}]}", false),
            ("{} # It used to hold 192.0.2.1", false),
        ] {
            let manifest = format!("spec:\n  containers:\n  - {container}\n");
            assert_eq!(announces(&manifest, "192.0.2.1"), is_held, "{container}");
        }
    }
}

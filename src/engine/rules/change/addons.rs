//! Changes that an installed add-on cannot follow.

use serde_json::{Value, json};

use super::{State, consent, kube_proxy};
use crate::base::finding::{Code, FieldPath, Finding, Owner};
use crate::base::json;
use crate::capi::Group;
use crate::engine::variables::addons::{CNI, CSI, CUSTOM};
use crate::engine::variables::control_plane::KUBE_PROXY;
use crate::engine::variables::registries::REGISTRY_ADDON;

pub(super) const CODE: Code = Code::error(
    "addon-changed",
    "An update asks for a change that an installed add-on cannot make. These changes are refused: \
     switching the network plugin; changing the kube-proxy mode so that the plugin would change \
     and kube-proxy would not; changing the chart or the namespace of a `custom` release; \
     resizing the registry's volumes; and changing an immutable field of a StorageClass. Removing \
     the default StorageClass is refused too, because the cluster would keep it as a second \
     default.",
);

const WHOLE_CLUSTER: (&Owner, Group) = (&Owner::Cluster, Group(&Value::Null));

/// Checks a change between two states whose handlers both install add-ons.
pub(crate) fn check(old: &State, new: &State) -> Vec<Finding> {
    if !old.may_be_running() {
        return Vec::new();
    }
    let mut findings = Vec::from_iter(network(old, new));
    findings.extend(kube_proxy_mode(old, new));
    findings.extend(registry(old, new));
    storage(old, new, &mut findings);
    custom(old, new, &mut findings);
    findings
}

/// Whether `finding` warns of a kube-proxy that Cilium will replace after all.
pub(crate) fn is_moot(finding: &Finding, new: &State) -> bool {
    let cni = || {
        new.variable(&CNI.definition, "")
            .value
            .filter(|addon| is_installed(addon))
    };
    *finding.code == kube_proxy::KEPT
        && cni().is_some_and(|cni| cni["provider"] == "Cilium")
        && new
            .variable(&KUBE_PROXY.definition, "mode")
            .value
            .is_some_and(|mode| mode == "disabled")
}

fn is_installed(addon: &Value) -> bool {
    addon.is_object() && addon["install"] != false
}

fn network(old: &State, new: &State) -> Option<Finding> {
    let [from, to] = [old, new].map(|state| {
        let cni = state
            .variable(&CNI.definition, "")
            .value
            .filter(|addon| is_installed(addon));
        cni.map(|cni| json::text(&cni["provider"]))
    });
    let (from, to) = from.zip(to).filter(|(from, to)| from != to)?;
    let message = format!("a running cluster cannot change its network plugin from {from} to {to}");
    let refusal = CODE.at(new.variable(&CNI.definition, "provider").place, message);
    let precondition =
        format!("once you have uninstalled {from}, and are ready to restart every Pod");
    consent::require(new, ("cni", to), &precondition, refusal)
}

/// The network plugin follows the mode at once, and the kube-proxy of a running cluster does not.
fn kube_proxy_mode(old: &State, new: &State) -> Option<Finding> {
    let [before, after] = [old, new].map(|state| state.variable(&KUBE_PROXY.definition, "mode"));
    let [from, to] = [&before, &after].map(|mode| mode.value.map_or("iptables", json::text));
    let cni = new
        .variable(&CNI.definition, "")
        .value
        .filter(|cni| is_installed(cni));
    // The schema forbids replacing a mode, but not adding or removing one.
    let is_change = from != to && before.value.and(after.value).is_none();
    let message = match json::text(&cni.filter(|_| is_change)?["provider"]) {
        "Cilium" if from == "disabled" => {
            "Cilium would stop forwarding Services, and the cluster has no kube-proxy"
        }
        "Calico" if [from, to].contains(&"nftables") => {
            "Calico would change its data plane, but kube-proxy would keep its mode"
        }
        _ => return None,
    };
    let precondition = format!("once kube-proxy runs in the mode {to}");
    consent::require(
        new,
        ("kube-proxy", to),
        &precondition,
        CODE.at(after.place, message),
    )
}

fn registry(old: &State, new: &State) -> Option<Finding> {
    let variable = &REGISTRY_ADDON.definition;
    let [before, after] = [old, new].map(|state| {
        state
            .variable(variable, "")
            .value
            .filter(|addon| is_installed(addon))?;
        Some(state.variable(variable, "extraValues.persistence.size"))
    });
    let (before, after) = before.zip(after)?;
    let [from, to] = [&before, &after].map(|size| size.value.map_or("100Gi", json::text));
    let finding = CODE.of_field(
        after.place,
        "cannot change, since a StatefulSet's claims are immutable",
    );
    (from != to).then(|| finding.help("expand each PersistentVolumeClaim in the cluster instead"))
}

fn storage(old: &State, new: &State, findings: &mut Vec<Finding>) {
    let [Some(before), Some(after)] = [old, new].map(|s| s.variable(&CSI.definition, "").value)
    else {
        return;
    };
    for (name, driver) in before["providers"].as_object().into_iter().flatten() {
        let later = &after["providers"][name];
        if !is_installed(driver) || !is_installed(later) {
            continue;
        }
        for (key, class) in driver["storageClassConfigs"]
            .as_object()
            .into_iter()
            .flatten()
        {
            let field = FieldPath::from("providers")
                .key(name)
                .key("storageClassConfigs")
                .key(key);
            let place = |field| {
                new.variable_for(WHOLE_CLUSTER, &CSI.definition, field)
                    .place
            };
            let Some(later) = later["storageClassConfigs"].get(key) else {
                if before["defaultStorage"]["storageClassConfig"] == *key {
                    let finding =
                        CODE.of_field(place(field), "cannot be removed while it is the default");
                    findings.push(finding.help(
                        "make another StorageClass the default first, and remove this one in a \
                         later update",
                    ));
                }
                continue;
            };
            for (setting, default) in [
                ("parameters", json!({})),
                ("reclaimPolicy", json!("Delete")),
                ("volumeBindingMode", json!("WaitForFirstConsumer")),
            ] {
                if class.get(setting).unwrap_or(&default) != later.get(setting).unwrap_or(&default)
                {
                    let finding = CODE.of_field(
                        place(field.clone().key(setting)),
                        "cannot change in a StorageClass",
                    );
                    findings.push(finding.help("add a StorageClass with another name"));
                }
            }
        }
    }
}

fn custom(old: &State, new: &State, findings: &mut Vec<Finding>) {
    let [before, after] = [old, new].map(|state| {
        let charts = state.variable(&CUSTOM.definition, "").value;
        charts.map(json::items).unwrap_or_default()
    });
    for (index, chart) in after.iter().enumerate() {
        let Some(earlier) = before.iter().find(|other| other["name"] == chart["name"]) else {
            continue;
        };
        for key in ["chart", "namespace"]
            .into_iter()
            .filter(|key| earlier[key] != chart[key])
        {
            let field = FieldPath::default().index(index).key(key);
            let place = new
                .variable_for(WHOLE_CLUSTER, &CUSTOM.definition, field)
                .place;
            let finding = CODE.of_field(
                place,
                "cannot change, since that would uninstall the release",
            );
            findings.push(finding.help("add an entry with another name"));
        }
    }
}

use serde_json::json;

use super::kubelet_flags;
use super::kubelet_patches::{self, EVICTION_DEFAULTS_CONTENT};
use crate::base::finding::Finding;
use crate::engine::generators::{Generator, Runs};
use crate::engine::item::Item;
use crate::engine::template::{Bootstrap, File, Node, Target, Template};
use crate::engine::variables::kubelet::{KUBELET, ReservationProfile};

pub(crate) const GENERATOR: Generator = Generator {
    name: "kubelet-reservations",
    description: "With `automaticReservations`, adds a script that calculates `kubeReserved` from \
        the machine's CPUs and memory at boot, and writes it as a kubeadm patch. The EKS images \
        calculate their own reservations, so the setting is refused for EKS nodes.",
    runs: Runs::WhenSet,
    reads: &[KUBELET.definition],
    targets: Target::NODES,
    apply,
};

const VARIABLE: &str = "kubeletConfiguration.automaticReservations";
/// The threshold in the script's patch, as the flag `eviction-hard` spells it.
const MEMORY_THRESHOLD: &str = "memory.available<100Mi";
/// The file that the script writes.
const PATCH: &str = "kubeletconfiguration50+strategic.json";
const DEFAULTS: File = File {
    path: "/etc/topopatch/eviction-defaults.json",
    permissions: "0644",
    content: EVICTION_DEFAULTS_CONTENT,
};
const CAPACITY_TIERED: File = File {
    path: "/etc/topopatch/compute-kubelet-reservations.sh",
    permissions: "0755",
    content: include_str!("kubelet_reservations.sh"),
};

fn apply(item: &Item, template: &mut Template) -> Result<(), Finding> {
    let Some(automatic) = item
        .get(&KUBELET)
        .and_then(|k| k.automatic_reservations.as_ref())
    else {
        return Ok(());
    };
    let refuse = |message| item.refuse(&KUBELET, "automaticReservations", message);
    let mut node = Node::of(template);
    if node.bootstrap() != Bootstrap::Kubeadm {
        let finding = refuse(format!(
            "cannot be applied to the kind {}",
            item.r#type.kind
        ));
        return Err(finding.help("remove it: the EKS images work out their own reservations"));
    }
    if node.kubelet_flag("kube-reserved").is_some() {
        let finding =
            refuse("would be overridden by the class's kubelet flag kube-reserved".into());
        return Err(finding.help("remove one of the two"));
    }

    // The class's flag replaces the patch's whole map.
    node.update_kubelet_flag("eviction-hard", |of_class| {
        let of_class = of_class.filter(|flag| !flag.contains("memory.available"))?;
        Some(kubelet_flags::merge(
            of_class,
            [MEMORY_THRESHOLD.to_owned()].into_iter(),
        ))
    })?;

    let script = match automatic.profile {
        ReservationProfile::CapacityTiered => CAPACITY_TIERED,
    };
    node.add_file(VARIABLE, &script)?;
    node.add_file(VARIABLE, DEFAULTS)?;
    for directory in kubelet_patches::directories(&mut node)? {
        node.ensure_free(VARIABLE, &json!({"path": format!("{directory}/{PATCH}")}))?;
        let command = shlex::try_join(["/bin/sh", script.path, &directory]);
        let command = command.map_err(|error| refuse(format!("cannot be applied: {error}")))?;
        node.run_before(&command)?;
    }
    Ok(())
}

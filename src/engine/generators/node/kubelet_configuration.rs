use serde_json::{Map, Value, json};

use super::kubelet_patches::{self, EVICTION_DEFAULTS, EVICTION_DEFAULTS_CONTENT};
use super::{kubelet_flags, kubelet_host};
use crate::base::finding::Finding;
use crate::engine::generators::{Generator, Runs};
use crate::engine::item::Item;
use crate::engine::template::{Bootstrap, Node, Target, Template};
use crate::engine::variables::kubelet::{KUBELET, MAX_PARALLEL_IMAGE_PULLS};

pub(crate) const GENERATOR: Generator = Generator {
    name: "kubelet-configuration",
    description: "Lays kubelet settings over the class's: as a patch under kubeadm, in \
                  `kubelet.config` under nodeadm, and as flags on an EKSConfig, which refuses \
                  those that have no flag. A flag of the class that would hide a setting takes \
                  its value too. Eviction signals that the variable leaves out keep their \
                  thresholds. `maxParallelImagePullsPerNode` applies where \
                  `maxParallelImagePulls` is not set. From `-v2`, a kubeadm node gets the kernel \
                  settings that `protectKernelDefaults` demands, and where a reservation is \
                  enforced, the kubelet and containerd run in `runtime.slice`.",
    runs: Runs::WhenSet,
    reads: &[KUBELET.definition, MAX_PARALLEL_IMAGE_PULLS.definition],
    targets: Target::NODES,
    apply,
};

pub(crate) const PATCH: &str = "kubeletconfiguration99+strategic.json";
const PULLS: &str = "maxParallelImagePulls";
const ENFORCED: &str = "enforceNodeAllocatable";

/// The signals in [`EVICTION_DEFAULTS_CONTENT`] are all but this one.
const SIGNAL_WITHOUT_DEFAULT: &str = "pid.available";
const SIGNALS_WITH_DEFAULT: usize = 5;

/// Fields of a `KubeletConfiguration`.
type Settings = Map<String, Value>;

fn apply(item: &Item, template: &mut Template) -> Result<(), Finding> {
    let settings = settings(item);
    if settings.is_empty() {
        return Ok(());
    }
    let mut node = Node::of(template);
    for (setting, value) in &settings {
        match kubelet_flags::name(setting) {
            Some(flag) => kubelet_flags::write(&mut node, flag, value)?,
            None if node.bootstrap() == Bootstrap::EksConfig => return Err(no_flag(item, setting)),
            None => {}
        }
    }
    match node.bootstrap() {
        Bootstrap::Kubeadm => patch_kubeadm(item, &mut node, settings),
        Bootstrap::Nodeadm => configure_nodeadm(&mut node, &settings),
        Bootstrap::EksConfig => Ok(()),
    }
}

/// What the variables mean, wherever it is then put.
fn settings(item: &Item) -> Settings {
    let mut settings = match json!(item.get(&KUBELET)) {
        Value::Object(settings) => settings,
        _ => Settings::new(),
    };
    settings.retain(|_, value| match value {
        Value::Array(list) => !list.is_empty(),
        Value::Object(map) => !map.is_empty(),
        other => !other.is_null(),
    });
    if let Some(Value::Array(enforced)) = settings.get_mut(ENFORCED) {
        enforced.sort_by(|a, b| a.as_str().cmp(&b.as_str()));
    }
    let deprecated = item
        .get(&MAX_PARALLEL_IMAGE_PULLS)
        .map(|limit| limit.0.into());
    if let Some(limit) = settings.remove(PULLS).or(deprecated) {
        settings.insert("serializeImagePulls".into(), false.into());
        // To the kubelet 0 is an error, and no limit is no field.
        if limit != 0 {
            settings.insert(PULLS.into(), limit);
        }
    }
    settings
}

fn patch_kubeadm(item: &Item, node: &mut Node, mut settings: Settings) -> Result<(), Finding> {
    let variable = &GENERATOR.cause(item);
    if item.since(2) && settings.get("protectKernelDefaults") == Some(&Value::Bool(true)) {
        kubelet_host::tune_kernel(node, variable)?;
    }
    if let Some(Value::Object(signals)) = settings.get("evictionHard") {
        let named = signals.keys().filter(|s| *s != SIGNAL_WITHOUT_DEFAULT);
        if named.count() < SIGNALS_WITH_DEFAULT {
            kubelet_patches::put(node, variable, EVICTION_DEFAULTS, EVICTION_DEFAULTS_CONTENT)?;
        }
    }
    // A class that names the kubelet's cgroup has arranged its own.
    let has_slice = item.since(2) && node.kubelet_flag("kube-reserved-cgroup").is_none();
    let of_kubelet = if has_slice {
        kubelet_host::RUNTIME_SLICE
    } else {
        "/system.slice/kubelet.service"
    };
    // Enforcement needs a cgroup. The EKS images name their own.
    for (reservation, setting, cgroup) in [
        ("system-reserved", "systemReservedCgroup", "/system.slice"),
        ("kube-reserved", "kubeReservedCgroup", of_kubelet),
    ] {
        let enforced = settings.get(ENFORCED).and_then(Value::as_array);
        let mut enforced = enforced.into_iter().flatten().filter_map(Value::as_str);
        if enforced.any(|name| name.starts_with(reservation)) {
            settings.insert(setting.into(), cgroup.into());
            if has_slice {
                kubelet_host::use_runtime_slice(node, variable)?;
            }
        }
    }
    settings.insert("apiVersion".into(), "kubelet.config.k8s.io/v1beta1".into());
    settings.insert("kind".into(), "KubeletConfiguration".into());
    kubelet_patches::put(
        node,
        variable,
        PATCH,
        &format!("{:#}\n", Value::Object(settings)),
    )
}

fn configure_nodeadm(node: &mut Node, settings: &Settings) -> Result<(), Finding> {
    for (setting, value) in settings {
        let path = format!("kubelet.config.{setting}");
        let mut merged = node.get(&path).cloned().unwrap_or_default();
        json_patch::merge(&mut merged, value);
        node.set(&path, merged)?;
    }
    Ok(())
}

fn no_flag(item: &Item, setting: &str) -> Finding {
    let message = "cannot be applied to an EKSConfigTemplate, as the kubelet has no flag for it";
    let own_limit = item.get(&KUBELET).and_then(|k| k.max_parallel_image_pulls);
    let finding = if setting == PULLS && own_limit.is_none() {
        item.refuse(&MAX_PARALLEL_IMAGE_PULLS, "", message)
    } else {
        item.refuse(&KUBELET, setting, message)
    };
    finding.help("remove it, or give the pool a class with a NodeadmConfigTemplate")
}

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
    description: "Merges kubelet settings into the class's settings. They are written as a \
        kubeadm patch under kubeadm, into `kubelet.config` under nodeadm, and as flags in an \
        EKSConfig, where a setting that has no flag is refused. If the class has a flag that \
        would override a setting, that flag gets the new value too. Eviction signals that the \
        variable leaves out keep their thresholds. `maxParallelImagePullsPerNode` applies where \
        `maxParallelImagePulls` is not set. From `-v2`, a kubeadm node gets the kernel settings \
        that `protectKernelDefaults` requires, and if a reservation is enforced, the kubelet and \
        containerd run in `runtime.slice`.",
    runs: Runs::WhenSet,
    reads: &[KUBELET.definition, MAX_PARALLEL_IMAGE_PULLS.definition],
    targets: Target::NODES,
    apply,
};

pub(crate) const PATCH: &str = "kubeletconfiguration99+strategic.json";
const PULLS: &str = "maxParallelImagePulls";
const ENFORCED: &str = "enforceNodeAllocatable";

/// [`EVICTION_DEFAULTS_CONTENT`] has a default for every signal except this one.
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

/// The kubelet settings that the variables ask for, whichever bootstrap provider delivers them.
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
        // The kubelet refuses 0. To have no limit, the field must be left out.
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

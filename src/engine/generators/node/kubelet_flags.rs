//! Kubelet settings as flags.
//!
//! A flag overrides the configuration file, and a flag that holds a map replaces the file's whole
//! map.

use serde_json::Value;

use crate::base::finding::Finding;
use crate::engine::template::{Bootstrap, Node};

/// The flag of each setting that has one.
const FLAGS: [(&str, &str); 19] = [
    ("containerLogMaxFiles", "container-log-max-files"),
    ("containerLogMaxSize", "container-log-max-size"),
    ("cpuManagerPolicy", "cpu-manager-policy"),
    ("enforceNodeAllocatable", "enforce-node-allocatable"),
    ("evictionHard", "eviction-hard"),
    ("evictionSoft", "eviction-soft"),
    ("evictionSoftGracePeriod", "eviction-soft-grace-period"),
    ("imageGCHighThresholdPercent", "image-gc-high-threshold"),
    ("imageGCLowThresholdPercent", "image-gc-low-threshold"),
    ("kubeReserved", "kube-reserved"),
    ("maxPods", "max-pods"),
    ("memoryManagerPolicy", "memory-manager-policy"),
    ("podPidsLimit", "pod-max-pids"),
    ("protectKernelDefaults", "protect-kernel-defaults"),
    ("seccompDefault", "seccomp-default"),
    ("serializeImagePulls", "serialize-image-pulls"),
    ("serverTLSBootstrap", "rotate-server-certificates"),
    ("systemReserved", "system-reserved"),
    ("topologyManagerPolicy", "topology-manager-policy"),
];

/// What `bootstrap.sh` writes into the configuration file.
const EKS_CONFIG_EVICTION: &str =
    "memory.available<100Mi,nodefs.available<10%,nodefs.inodesFree<5%";

pub(crate) fn name(setting: &str) -> Option<&'static str> {
    let found = FLAGS.iter().find(|(known, _)| *known == setting);
    found.map(|(_, flag)| *flag)
}

/// The reverse of [`name`].
pub(crate) fn setting(flag: &str) -> Option<&'static str> {
    let found = FLAGS.iter().find(|(_, known)| *known == flag);
    found.map(|(setting, _)| *setting)
}

/// Merges a setting into the class's flag, which would otherwise override it. An EKSConfig has only
/// flags, so there the flag is added if it is missing.
pub(super) fn write(node: &mut Node, flag: &str, value: &Value) -> Result<(), Finding> {
    let fallback = match (node.bootstrap(), flag) {
        (Bootstrap::EksConfig, "eviction-hard") => Some(EKS_CONFIG_EVICTION),
        (Bootstrap::EksConfig, _) => Some(""),
        _ => None,
    };
    let separator = match flag {
        "eviction-hard" | "eviction-soft" => '<',
        _ => '=',
    };
    node.update_kubelet_flag(flag, |of_class| {
        let of_class = of_class.or(fallback)?;
        Some(match value {
            Value::Object(map) => {
                let entries = map
                    .iter()
                    .map(|(key, v)| format!("{key}{separator}{}", text(v)));
                merge(of_class, entries)
            }
            Value::Array(list) => list.iter().map(text).collect::<Vec<_>>().join(","),
            scalar => text(scalar),
        })
    })
}

/// Adds entries to a comma-separated list. Each replaces the entry with the same [`identity`].
pub(crate) fn merge(list: &str, additions: impl Iterator<Item = String>) -> String {
    let given = list.split(',').map(str::trim).filter(|e| !e.is_empty());
    let mut entries: Vec<String> = Vec::new();
    for entry in given.map(str::to_owned).chain(additions) {
        match entries.iter_mut().find(|e| identity(e) == identity(&entry)) {
            Some(earlier) => *earlier = entry,
            None => entries.push(entry),
        }
    }
    entries.join(",")
}

/// The key of `key=value` or `key<value`, with the effect if the entry is a taint.
fn identity(entry: &str) -> (Option<&str>, Option<&str>) {
    (entry.split(['=', '<', ':']).next(), entry.split(':').nth(1))
}

fn text(scalar: &Value) -> String {
    scalar
        .as_str()
        .map_or_else(|| scalar.to_string(), str::to_owned)
}

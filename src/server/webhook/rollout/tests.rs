//! The Nutanix example is running, with three control plane machines and two workers.

use std::sync::{Arc, LazyLock};
use std::time::Duration;

use serde_json::{Value, json};

use super::{Outcome, cluster, shared};
use crate::engine::hooks::Extension;
use crate::testing::{Management, edit, example};

static EXTENSION: LazyLock<Arc<Extension>> = LazyLock::new(|| Extension::new().unwrap().into());

const PINS: &str = include_str!("../../../../tests/frozen/pins-format-1.txt");
const COMMAND: &str = "KubeadmConfigTemplate.spec.template.spec.preKubeadmCommands.-";
const MEMORY: &str = "workerConfig.nutanix.machineDetails.memorySize";
const POOL: &str = "Cluster.spec.topology.workers.machineDeployments.md-0";

struct Fleet {
    objects: Vec<Value>,
    user: &'static str,
    time_limit: Duration,
}

impl Fleet {
    fn new() -> Self {
        let mut objects = example("nutanix/cluster");
        let made = json!({"apiGroup": "controlplane.cluster.x-k8s.io", "kind": "KubeadmControlPlane", "name": "made"});
        edit(&mut objects, "Cluster.spec.controlPlaneRef", &made);
        objects.push(json!({
            "apiVersion": "runtime.cluster.x-k8s.io/v1beta2",
            "kind": "ExtensionConfig",
            "metadata": {"name": "topopatch", "namespace": ""},
        }));
        Self {
            objects,
            user: "admin",
            time_limit: Duration::from_mins(5),
        }
    }

    fn guarded() -> Self {
        Self::new().with(
            "Cluster.metadata.labels",
            &json!({"topopatch.io/guard": "true"}),
        )
    }

    fn with(mut self, target: &str, patch: &Value) -> Self {
        edit(&mut self.objects, target, patch);
        self
    }

    /// Judges edits, all to one object.
    fn review(&self, edits: &[(&str, Value)]) -> Outcome {
        let mut after = self.objects.clone();
        for (target, patch) in edits {
            edit(&mut after, target, patch);
        }
        let (old, new) = self
            .objects
            .iter()
            .zip(&after)
            .find(|(old, new)| old != new)
            .unwrap();
        let request = json!({"uid": "u", "object": new, "oldObject": old, "userInfo": {"username": self.user}});
        let request = serde_json::from_value(request).unwrap();
        let live = Management {
            stored: self.objects.clone(),
            cached: self.objects.clone(),
            ..Management::default()
        };
        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_time()
            .build()
            .unwrap();
        let extension = Arc::clone(&EXTENSION);
        if new["kind"] == "Cluster" {
            runtime.block_on(cluster::review(extension, &live, &request))
        } else {
            runtime.block_on(shared::review(extension, &live, &request, self.time_limit))
        }
    }
}

#[track_caller]
fn refused(outcome: Outcome, text: &str) -> String {
    let reason = outcome.unwrap_err();
    assert!(reason.contains(text), "{reason}");
    reason
}

/// The edit that gives an object of `kind` the approval that a refusal prints.
fn approving(kind: &str, refusal: &str) -> (String, Value) {
    let approval = refusal.rsplit('"').nth(1).unwrap();
    (
        format!("{kind}.metadata.annotations"),
        json!({"topopatch.io/allow-roll": approval}),
    )
}

fn rolling_edits() -> [(&'static str, &'static str, Value, &'static str); 4] {
    let skip = json!({"skip": "audit-policy"});
    [
        (
            "KubeadmConfigTemplate",
            COMMAND,
            json!("sysctl --system"),
            "this replaces 2 machines in 1 Cluster",
        ),
        (
            "ClusterClass",
            "ClusterClass.spec.patches.topopatch.external.settings",
            skip.clone(),
            "this replaces 3 machines in 1 Cluster",
        ),
        (
            "ExtensionConfig",
            "ExtensionConfig.spec.settings",
            skip,
            "this replaces 3 machines in 1 Cluster",
        ),
        ("Cluster", MEMORY, json!("24Gi"), "this replaces 2 machines"),
    ]
}

#[test]
fn an_edit_that_replaces_machines_gets_a_warning() {
    for (_, target, patch, warning) in rolling_edits() {
        assert_eq!(
            Fleet::new().review(&[(target, patch)]),
            Ok(vec![warning.to_owned()])
        );
    }
}

#[test]
fn a_guarded_cluster_rolls_only_with_the_approval_of_that_edit() {
    for (kind, target, patch, warning) in rolling_edits() {
        for fleet in [
            Fleet::guarded(),
            Fleet::guarded().with("Cluster.spec", &json!({"paused": true})),
        ] {
            let refusal = refused(fleet.review(&[(target, patch.clone())]), warning);
            let (annotations, approval) = approving(kind, &refusal);
            assert!(
                fleet
                    .review(&[(target, patch.clone()), (&annotations, approval)])
                    .is_ok()
            );
        }
    }
    let refusal = Fleet::guarded()
        .review(&[(MEMORY, json!("24Gi"))])
        .unwrap_err();
    let (annotations, approval) = approving("Cluster", &refusal);
    let next = Fleet::guarded()
        .with(MEMORY, &json!("24Gi"))
        .with(&annotations, &approval);
    refused(
        next.review(&[(MEMORY, json!("32Gi"))]),
        "[roll-not-approved]",
    );
}

#[test]
fn the_guard_cannot_be_lifted_in_the_edit_that_it_stops() {
    let edits = [
        (MEMORY, json!("24Gi")),
        ("Cluster.metadata", json!({"labels": null})),
    ];
    refused(Fleet::guarded().review(&edits), "guarded");
    let no_pool = ("Cluster.spec.topology", json!({"workers": null}));
    refused(Fleet::guarded().review(&[no_pool]), "2 machines");
}

#[test]
fn what_replaces_no_machine_passes_a_guard() {
    let autoscaled = json!({"replicas": null, "metadata": {"annotations": {"cluster.x-k8s.io/cluster-api-autoscaler-node-group-max-size": "9"}}});
    let edits = [
        (POOL, json!({"replicas": 1})),
        (POOL, autoscaled),
        (POOL, json!({"metadata": {"labels": {"a": "b"}}})),
        ("Cluster.spec", json!({"paused": true})),
        (
            "ClusterClass.spec.workers.machineDeployments.0",
            json!({"minReadySeconds": 5}),
        ),
    ];
    for one in edits {
        assert_eq!(Fleet::guarded().review(&[one]), Ok(Vec::new()));
    }
}

#[test]
fn an_edit_that_breaks_a_cluster_is_refused_even_without_a_guard() {
    let no_patch = ("ClusterClass.spec", json!({"patches": null}));
    refused(
        Fleet::new().review(&[no_patch]),
        "this edit would break 1 Cluster. In team/demo:",
    );

    let encrypted = Fleet::new().with("clusterConfig.encryptionAtRest", &json!({}));
    let selector = json!({
        "apiVersion": "controlplane.cluster.x-k8s.io/v1beta2",
        "kind": "KubeadmControlPlaneTemplate",
        "matchResources": {"controlPlane": true},
    });
    let path = "/spec/template/spec/kubeadmConfigSpec/clusterConfiguration/apiServer/extraArgs";
    let definition = json!({"selector": selector, "jsonPatches": [{"op": "remove", "path": path}]});
    let later = (
        "ClusterClass.spec.patches.-",
        json!({"name": "later", "definitions": [definition]}),
    );
    refused(encrypted.review(&[later]), "encryption cannot be dropped");
}

#[test]
fn what_cannot_be_judged_is_refused_only_for_a_guarded_cluster() {
    let other = json!({"name": "other", "external": {"generatePatchesExtension": "patches.other"}});
    let missing = "ClusterClass.spec.workers.machineDeployments.0.bootstrap.templateRef.name";
    for one in [
        ("ClusterClass.spec.patches.-", other),
        (missing, json!("not-yet")),
    ] {
        let warnings = Fleet::new().review(std::slice::from_ref(&one)).unwrap();
        assert!(
            warnings[0].contains("cannot tell which machines this edit replaces in 1 Cluster"),
            "{warnings:?}"
        );
        refused(Fleet::guarded().review(&[one]), "guarded: team/demo");
    }
}

#[test]
fn a_default_that_the_class_has_gained_is_no_edit() {
    let schema =
        json!({"type": "object", "properties": {"added": {"type": "integer", "default": 1}}});
    let defined =
        json!([{"name": "workerConfig", "definitions": [{"schema": {"openAPIV3Schema": schema}}]}]);
    let fleet = Fleet::guarded().with("ClusterClass.status.variables", &defined);
    assert_eq!(
        fleet.review(&[("workerConfig.added", json!(1))]),
        Ok(Vec::new())
    );
    refused(
        fleet.review(&[("workerConfig.added", json!(2))]),
        "[roll-not-approved]",
    );
}

#[test]
fn running_out_of_time_admits_no_roll_of_a_guarded_cluster() {
    let [mut plain, mut guarded] = [Fleet::new(), Fleet::guarded()];
    [plain.time_limit, guarded.time_limit] = [Duration::ZERO; 2];
    let warnings = plain.review(&[(COMMAND, json!("true"))]).unwrap();
    assert!(
        warnings[0].contains("out of time before it checked 1 Cluster"),
        "{warnings:?}"
    );
    refused(
        guarded.review(&[(COMMAND, json!("true"))]),
        "guarded: team/demo",
    );
}

#[test]
fn a_class_of_other_people_is_never_held_up() {
    let theirs =
        json!({"generatePatchesExtension": "patches.other", "validateTopologyExtension": null});
    let fleet = Fleet::guarded().with("ClusterClass.spec.patches.topopatch.external", &theirs);
    for one in [
        (COMMAND, json!("true")),
        ("ClusterClass.spec", json!({"patches": null})),
    ] {
        assert_eq!(fleet.review(&[one]), Ok(Vec::new()));
    }
}

#[test]
fn a_pin_must_be_whole_and_come_from_someone_who_may_edit_the_control_plane() {
    let annotate = |key: &str, value: &str| [("Cluster.metadata.annotations", json!({key: value}))];
    let mut fleet = Fleet::new();
    assert_eq!(
        fleet.review(&annotate("topopatch.io/pins", PINS)),
        Ok(Vec::new())
    );
    refused(
        fleet.review(&annotate("topopatch.io/pins", &PINS[8..])),
        "[invalid-pin]",
    );
    refused(
        fleet.review(&annotate("topopatch.io/maintenance-window", "Sat")),
        "[invalid-window]",
    );
    fleet.user = "tenant";
    refused(
        fleet.review(&annotate("topopatch.io/pins", PINS)),
        "may update the Cluster's KubeadmControlPlane",
    );
}

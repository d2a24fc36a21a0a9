//! Each file in `tests/fixtures/admission/` holds requests, and has the answers beside it.

use std::collections::BTreeMap;
use std::sync::{Arc, LazyLock};

use serde::Deserialize;
use serde_json::{Value, json};

use super::review;
use crate::base::yaml;
use crate::capi::reader::Live;
use crate::engine::hooks::Extension;
use crate::engine::rules::change;
use crate::testing::{Management, check_generated, edit, example, project_path};

static EXTENSION: LazyLock<Arc<Extension>> = LazyLock::new(|| Extension::new().unwrap().into());

const HOST: &str = "clusterConfig.nutanix.controlPlaneEndpoint.host";
/// A new Cluster cannot have the example's.
const OWN_HOST: &str = "198.51.100.10";

/// By target, as [`edit`] takes it.
type Edits = BTreeMap<String, Value>;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Case {
    example: String,
    /// What makes the example the old state, which is running. Without it, this is a creation.
    old: Option<Edits>,
    /// What the request changes. In an update, an edit to the class or a template is a rebase.
    new: Edits,
    /// Another Cluster in the management cluster: the same example, with these edits.
    beside: Option<Edits>,
    allowed: bool,
}

impl Case {
    fn answer(&self) -> Value {
        let mut before = example(&self.example);
        if self.old.is_some() {
            start(&mut before);
        } else if self.example.starts_with("nutanix") {
            edit(&mut before, HOST, &json!(OWN_HOST));
        }
        for (target, patch) in self.old.iter().flatten() {
            edit(&mut before, target, patch);
        }
        let mut after = before.clone();
        for (target, patch) in &self.new {
            edit(&mut after, target, patch);
        }
        let (old, mut new) = (take_cluster(&mut before), take_cluster(&mut after));
        let old = self.old.as_ref().map(|_| old);
        if old.is_some() && before != after {
            new["spec"]["topology"]["classRef"]["namespace"] = json!("next");
            for object in &mut after {
                object["metadata"]["namespace"] = json!("next");
            }
            after.extend(before);
        }
        let management = Management {
            stored: after,
            cached: Vec::from_iter(self.beside.as_ref().map(|edits| {
                let mut other = example(&self.example);
                edit(&mut other, "Cluster.metadata.name", &json!("other"));
                for (target, patch) in edits {
                    edit(&mut other, target, patch);
                }
                take_cluster(&mut other)
            })),
            ..Management::default()
        };
        let answer = ask(Some(&management), old.as_ref(), &new);
        let asked = management.asked.into_inner().unwrap();
        assert!(!asked.contains(&"Secret".to_owned()));
        answer
    }
}

/// Gives the Cluster what it has once its objects are made.
fn start(objects: &mut Vec<Value>) {
    let mut cluster = take_cluster(objects);
    cluster["metadata"]["uid"] = json!("1");
    cluster["spec"]["controlPlaneRef"] = json!({"apiGroup": "controlplane.cluster.x-k8s.io", "kind": "ControlPlane", "name": "made"});
    objects.push(cluster);
}

fn take_cluster(objects: &mut Vec<Value>) -> Value {
    objects.remove(objects.iter().position(|o| o["kind"] == "Cluster").unwrap())
}

/// The `response` of the review.
fn ask(live: Option<&dyn Live>, old: Option<&Value>, new: &Value) -> Value {
    let request = json!({"uid": "u", "object": new, "oldObject": old});
    let request = serde_json::from_value(request).unwrap();
    let mut runtime = tokio::runtime::Builder::new_current_thread();
    let answer = review(Arc::clone(&EXTENSION), live, request);
    let answer = runtime.enable_time().build().unwrap().block_on(answer);
    answer.into_review()["response"].take()
}

/// Checks a file's answers, and returns their text.
fn check_file(name: &str) -> String {
    let path = project_path(&format!("tests/fixtures/admission/{name}.yaml"));
    let file = yaml::value_from_str(&std::fs::read_to_string(&path).unwrap()).unwrap();
    let cases: BTreeMap<String, Case> = serde_json::from_value(file).unwrap();
    let mut shown = json!({});
    // Not on rayon's threads, which a review needs while its caller waits.
    let answers: Vec<_> = std::thread::scope(|scope| {
        let asked = cases.values().map(|case| scope.spawn(|| case.answer()));
        let asked: Vec<_> = asked.collect();
        asked.into_iter().map(|one| one.join().unwrap()).collect()
    });
    for ((name, case), answer) in cases.iter().zip(answers) {
        assert_eq!(answer["allowed"], case.allowed, "{name}: {answer:#}");
        let details = &answer["status"]["details"];
        let parts = json!({"causes": details["causes"], "warnings": answer["warnings"]});
        json_patch::merge(&mut shown[name], &parts);
    }
    let text = yaml::to_string(&shown).unwrap();
    check_generated(&path.with_extension("expected.yaml"), &text);
    text
}

#[test]
fn every_rule_about_change_has_a_fixture_that_raises_it() {
    for code in change::CODES {
        let raised = format!("[{}]", code.name);
        assert!(check_file(code.name).contains(&raised), "{raised}");
    }
}

#[test]
fn a_new_cluster_gets_the_findings_of_validate() {
    check_file("creation");
}

#[test]
fn only_what_an_update_adds_is_refused() {
    check_file("known-faults");
}

#[test]
fn a_class_that_cannot_be_rendered_leaves_the_variables_to_judge() {
    check_file("out-of-sight");
}

/// The class and its templates, and a Cluster that is refused.
fn too_small() -> (Vec<Value>, Value) {
    let mut objects = example("nutanix/cluster");
    let target = "workerConfig.nutanix.machineDetails.memorySize";
    edit(&mut objects, target, &json!("1Gi"));
    edit(&mut objects, HOST, &json!(OWN_HOST));
    let cluster = take_cluster(&mut objects);
    (objects, cluster)
}

#[test]
fn pausing_deleting_and_other_peoples_clusters_need_no_api_server() {
    let (mut cached, cluster) = too_small();
    let mut paused = cluster.clone();
    paused["spec"]["paused"] = json!(true);
    let mut deleted = cluster.clone();
    deleted["metadata"]["deletionTimestamp"] = json!("2026-01-01T00:00:00Z");
    deleted["spec"]["topology"]["version"] = json!("v1.35.0");
    let expect_untouched = |cached: &[Value], old, new| {
        let management = Management {
            cached: cached.to_vec(),
            ..Management::default()
        };
        let answer = ask(Some(&management), old, new);
        assert_eq!(answer, json!({"uid": "u", "allowed": true}));
        assert_eq!(management.asked.into_inner().unwrap(), [""; 0]);
    };
    for new in [&paused, &deleted, &Value::Null] {
        expect_untouched(&cached, Some(&cluster), new);
    }
    edit(&mut cached, "ClusterClass.spec.patches", &json!([]));
    expect_untouched(&cached, None, &cluster);
}

#[test]
fn without_the_api_server_a_cached_class_still_serves() {
    let (cached, cluster) = too_small();
    let management = Management {
        cached,
        is_down: true,
        ..Management::default()
    };
    assert_eq!(ask(Some(&management), None, &cluster)["allowed"], false);
}

#[test]
fn a_cluster_whose_class_cannot_be_read_passes_with_a_warning() {
    let (_, cluster) = too_small();
    let down = Management {
        is_down: true,
        ..Management::default()
    };
    for live in [Some(&down as &dyn Live), None] {
        let answer = ask(live, None, &cluster);
        assert_eq!(answer["allowed"], true);
        let warning = answer["warnings"][0].as_str().unwrap();
        assert!(warning.starts_with("topopatch did not check"), "{warning}");
    }
}

#[test]
fn a_class_that_was_just_mended_counts_before_the_cache_has_it() {
    let mut stored = example("nutanix/cluster");
    edit(&mut stored, HOST, &json!(OWN_HOST));
    let cluster = take_cluster(&mut stored);
    let mut stale = stored.clone();
    let target = "ClusterClass.spec.workers.machineDeployments.0.failureDomain";
    edit(&mut stale, target, &json!("fd-1"));
    for (stored, allowed) in [(stale.clone(), false), (stored, true)] {
        let management = Management {
            stored,
            cached: stale.clone(),
            ..Management::default()
        };
        assert_eq!(ask(Some(&management), None, &cluster)["allowed"], allowed);
    }
}

#[test]
fn a_move_to_another_class_is_judged_if_either_is_ours() {
    check_file("leaving");
}

#[test]
fn no_cluster_takes_the_label_of_another() {
    let labelled = |label: &str| {
        let metadata = json!({"name": "twin", "labels": {"topopatch.io/cluster-name": label}});
        json!({"kind": "Cluster", "metadata": metadata})
    };
    let (own, copied) = (labelled("twin"), labelled("demo"));
    let cases = [
        (None, &own, true),
        (None, &copied, false),
        (Some(&own), &copied, false),
        (Some(&copied), &copied, true),
    ];
    for (old, new, allowed) in cases {
        assert_eq!(ask(None, old, new)["allowed"], allowed, "{old:?} to {new}");
    }
}

#[test]
fn a_cluster_with_add_ons_keeps_the_label_that_selects_it() {
    let bare = json!({"kind": "Cluster", "metadata": {"name": "demo"}});
    let mut labelled = bare.clone();
    labelled["metadata"]["labels"] = json!({"cluster.x-k8s.io/cluster-name": "demo"});
    assert_eq!(ask(None, Some(&labelled), &bare)["allowed"], true);
    labelled["status"] = json!({"conditions": [{"type": "AddonsReady"}]});
    assert_eq!(ask(None, Some(&labelled), &bare)["allowed"], false);
    assert_eq!(ask(None, Some(&labelled), &labelled)["allowed"], true);
}

#[test]
fn no_example_is_created_with_its_own_endpoint() {
    let files = project_path("examples/nutanix").read_dir().unwrap();
    let names = files.filter_map(|file| {
        Some(
            file.ok()?
                .file_name()
                .to_str()?
                .strip_suffix(".yaml")?
                .to_owned(),
        )
    });
    let names: Vec<_> = names.collect();
    assert!(names.len() > 5);
    for name in names {
        let cluster = take_cluster(&mut example(&format!("nutanix/{name}")));
        assert!(change::example_endpoint(&cluster).is_some(), "{name}");
    }
}

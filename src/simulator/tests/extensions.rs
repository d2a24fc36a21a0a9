use std::sync::Mutex;

use serde_json::json;

use super::*;
use crate::base::finding::ObjectId;
use crate::capi::wire::{BorrowedRequest, Hook, PatchType, Response, ResponseItem, Status};
use crate::engine::hooks::Reply;
use crate::simulator::{ClusterContext, Extensions};

/// Defines the variable `extra`, answers with one patch for the first item, and records its calls.
#[derive(Default)]
pub(super) struct Scripted {
    patch: Option<Value>,
    refusal: Option<&'static str>,
    calls: Mutex<Vec<(String, Value)>>,
}

impl Extensions for Scripted {
    fn adapt(&self, _: &ObjectId, patches: &mut Vec<Value>) -> Vec<Finding> {
        patches.retain(|patch| patch["name"] != "dropped");
        Vec::new()
    }

    fn call(
        &self,
        hook: Hook,
        handler: &str,
        request: BorrowedRequest,
        _: Option<&ClusterContext>,
    ) -> Reply {
        let mut response = Response {
            status: Status::Success,
            ..Response::default()
        };
        match (hook, &self.patch, self.refusal) {
            (Hook::DiscoverVariables, ..) => {
                let variables =
                    "[{name: extra, schema: {openAPIV3Schema: {type: string, default: d}}}]";
                response.variables = serde_json::from_value(yaml(variables)).unwrap();
            }
            (Hook::GeneratePatches, Some(patch), _) => response.items.push(ResponseItem {
                uid: request.items[0].uid.clone(),
                patch_type: if patch.is_array() {
                    PatchType::JsonPatch
                } else {
                    PatchType::JsonMergePatch
                },
                patch: crate::capi::patch::Patch::Text(patch.to_string().as_bytes().into()),
            }),
            (Hook::ValidateTopology, _, Some(message)) => {
                (response.status, response.message) = (Status::Failure, message.to_owned());
            }
            _ => {}
        }
        self.calls
            .lock()
            .unwrap()
            .push((handler.to_owned(), json!(request)));
        Reply {
            response,
            findings: Vec::new(),
        }
    }

    fn check_unpatched(
        &self,
        _: &str,
        request: BorrowedRequest,
        _: &ClusterContext,
    ) -> Vec<Finding> {
        self.calls
            .lock()
            .unwrap()
            .push(("unpatched".to_owned(), json!(request)));
        Vec::new()
    }
}

const ENTRY: &str = "{name: outside, external: {discoverVariablesExtension: v.x,
    generatePatchesExtension: g.x, validateTopologyExtension: c.x, settings: {a: b}}}";

fn extended() -> Case {
    Case::new().set(CLASS, "/spec/patches/-", ENTRY)
}

fn answering(patch: &str) -> Case {
    let mut case = extended();
    case.extension.patch = Some(yaml(patch));
    case
}

fn calls(case: Case) -> (Vec<String>, Vec<Value>) {
    case.outcome();
    case.extension
        .calls
        .into_inner()
        .unwrap()
        .into_iter()
        .unzip()
}

#[test]
fn a_request_holds_earlier_patches_and_only_the_patchs_own_variables() {
    let (handlers, requests) = calls(extended());
    assert_eq!(handlers, ["v.x", "g.x", "c.x"]);
    let request = &requests[1];
    assert_eq!(request["settings"], yaml("{a: b}"));
    assert_eq!(request["variables"][0], yaml("{name: extra, value: d}"));
    assert_eq!(request["variables"][1]["name"], "builtin");
    assert_eq!(request["items"][0]["variables"], Value::Null);

    let machines = &request["items"][2];
    let holder =
        "{apiVersion: toy.example.com/v1beta2, kind: Plane, namespace: default, name: demo-xxxxx,
        fieldPath: spec.machineTemplate.spec.infrastructureRef}";
    assert_eq!(machines["holderReference"], yaml(holder));
    assert_eq!(machines["object"]["metadata"]["name"], "host");
    assert_eq!(
        machines["object"]["spec"]["template"]["spec"]["machine"]["image"],
        "ubuntu"
    );
    assert_eq!(requests[2]["items"][2]["uid"], Value::Null);
}

#[test]
fn a_validator_gets_the_variables_of_the_last_patch() {
    let mut case = extended();
    case.objects[0]["spec"]["patches"]
        .as_array_mut()
        .unwrap()
        .reverse();
    assert_eq!(calls(case).1[2]["variables"][0]["name"], "machine");
}

#[test]
fn after_a_failure_only_the_unpatched_check_runs() {
    let (handlers, requests) = calls(extended().operation("{op: remove, path: /spec/absent}"));
    assert_eq!(handlers, ["v.x", "unpatched"]);
    assert_eq!(
        requests[1]["items"][2]["object"]["spec"]["template"]["spec"]["machine"],
        Value::Null
    );
}

#[test]
fn a_failure_points_at_the_entry_as_written() {
    let case = Case::new().set(CLASS, "/spec/patches/-", "{name: dropped}");
    let mut case = case.set(CLASS, "/spec/patches/-", ENTRY);
    case.extension.refusal = Some("no");
    case.reports(&[
        "error[extension-failed] ClusterClass base, spec.patches[2].external.validateTopologyExtension: \
         ValidateTopology of c.x failed: no",
    ]);
}

#[test]
fn two_sources_must_agree_on_a_variable() {
    let defining = |schema: &str| {
        let variable =
            format!("{{name: extra, required: false, schema: {{openAPIV3Schema: {schema}}}}}");
        extended().set(CLASS, "/spec/variables/-", &variable)
    };
    defining("{type: string, default: d, uniqueItems: false}").reports(&[]);
    defining("{type: string}")
        .reports(&["error[invalid-schema] ClusterClass base, spec.patches[1]"]);
}

#[test]
fn a_json_patch_is_applied_as_the_go_library_applies_it() {
    let case = answering(
        "[{op: test, path: /spec/absent},
          {op: add, path: /spec/template/spec/zones/-1, value: d},
          {op: remove, path: x/spec/template/spec/zones/01},
          {op: move, from: /spec/template/spec/zones/-3, path: /spec/template/spec/first},
          {op: copy, from: /spec/template/spec/first, path: /spec/template/spec/a~1b},
          {op: replace, path: /kind, value: Dropped}]",
    );
    assert_eq!(
        case.field("Site", "/spec"),
        yaml("{zones: [c, d], first: a, a/b: a}")
    );
    answering("[{op: add, path: /spec/template/spec/zones/4, value: e}]")
        .reports(&["error[extension-failed]"]);
}

#[test]
fn a_merge_patch_drops_nulls_inside_lists_and_cannot_remove_the_spec() {
    let case = answering("{spec: {template: {spec: {zones: null, new: [{a: 1, b: null}]}}}}");
    assert_eq!(case.field("Site", "/spec"), yaml("{new: [{a: 1}]}"));
    assert_eq!(
        answering("{spec: null}").field("Site", "/spec/zones/0"),
        "a"
    );
}

#[test]
fn classes_share_the_answer_to_discovery_unless_their_settings_differ() {
    let mut case = extended();
    case.objects.retain(|object| object["kind"] != CLUSTER);
    let class = case.objects.iter().find(|o| o["kind"] == CLASS);
    let class = class.unwrap().clone();
    for (name, setting) in [("same", "b"), ("other", "c")] {
        let mut copy = class.clone();
        copy["metadata"]["name"] = name.into();
        copy["spec"]["patches"][1]["external"]["settings"]["a"] = setting.into();
        case.objects.push(copy);
    }
    let (handlers, requests) = calls(case);
    assert_eq!(handlers, ["v.x", "v.x"]);
    assert_eq!(requests[1]["settings"], yaml("{a: c}"));
}

//! Seeded properties of whole registries, on random variations of every fixture.
//!
//! `Fixture::patch` applies each patch to the raw input, so every test here also shows that the
//! patches apply.

use std::collections::BTreeMap;

use fastrand::Rng;
use serde_json::{Value, json};

use super::Fixture;
use crate::capi::wire::{Hook, Request};
use crate::engine::hooks::Extension;
use crate::engine::rules::Facts;
use crate::engine::runner::Traces;

const VARIATIONS: usize = 3;

fn fixtures() -> Vec<Fixture> {
    let all = ["generators", "providers", "findings"].into_iter();
    all.flat_map(Fixture::all_in).map(|(_, f)| f).collect()
}

/// Checks each fixture, and copies that lack some fields of their templates and variables.
fn for_variations(check: impl Fn(&Extension, &Fixture, &mut Rng)) {
    let extension = Extension::new().unwrap();
    for (seed, fixture) in (0..).zip(fixtures()) {
        let mut rng = Rng::with_seed(seed);
        check(&extension, &fixture, &mut rng);
        for _ in 0..VARIATIONS {
            let mut varied = fixture.clone();
            for template in &mut varied.templates {
                drop_fields(&mut template.spec, 6, &mut rng);
            }
            for variable in varied.variables.values_mut() {
                drop_fields(variable, 25, &mut rng);
            }
            check(&extension, &varied, &mut rng);
        }
    }
}

fn drop_fields(value: &mut Value, one_in: u8, rng: &mut Rng) {
    if let Value::Object(fields) = value {
        fields.retain(|_, _| rng.u8(..one_in) != 0);
        fields
            .values_mut()
            .for_each(|v| drop_fields(v, one_in, rng));
    }
}

/// The JSON Pointer of every value inside `value`.
fn pointers(value: &Value) -> Vec<String> {
    let children: Vec<(String, &Value)> = match value {
        Value::Object(fields) => fields.iter().map(|(k, v)| (k.clone(), v)).collect(),
        Value::Array(entries) => (0..)
            .zip(entries)
            .map(|(n, v)| (n.to_string(), v))
            .collect(),
        _ => Vec::new(),
    };
    let mut found = Vec::new();
    for (key, child) in children {
        let step = format!("/{}", jsonptr::Token::new(key).encoded());
        found.extend(pointers(child).iter().map(|rest| format!("{step}{rest}")));
        found.push(step);
    }
    found
}

#[test]
fn a_second_pass_changes_nothing() {
    for_variations(|extension, fixture, _| {
        let Some(patched) = fixture.patch(extension).0 else {
            return;
        };
        let again = patched.generate(extension, &patched.request()).response;
        assert_eq!(
            again.items.len(),
            patched.templates.len(),
            "{}",
            again.message
        );
        for item in again.items {
            assert_eq!(str::from_utf8(&item.patch.text()), Ok("[]"));
        }
    });
}

#[test]
fn item_order_changes_neither_patches_nor_messages() {
    for_variations(|extension, fixture, rng| {
        let answer = |request| {
            let response = fixture.generate(extension, &request).response;
            let patches = response.items.into_iter().map(|i| (i.uid, i.patch));
            (patches.collect::<BTreeMap<_, _>>(), response.message)
        };
        let mut request = fixture.request();
        rng.shuffle(&mut request.items);
        assert_eq!(answer(request), answer(fixture.request()));

        let mut shuffled = fixture.clone();
        rng.shuffle(&mut shuffled.templates);
        assert_eq!(shuffled.findings(extension), fixture.findings(extension));
    });
}

/// Adds copies of the pools: as they are, at another version, and with less in their templates.
fn with_more_pools(fixture: &Fixture, rng: &mut Rng) -> Request {
    let mut request = fixture.request();
    let mut pools = request.items.clone();
    pools.retain(|item| item.holder_reference.kind.starts_with("Machine"));
    for (copy, version) in [None, Some("v1.28.0"), None].into_iter().enumerate() {
        for mut item in pools.iter().cloned() {
            item.uid = format!("{}-{copy}", item.uid);
            let builtin = item.variables.iter_mut().find(|v| v.name == "builtin");
            let holders = builtin.unwrap().value.as_object_mut().unwrap();
            for holder in holders.values_mut() {
                holder["topologyName"] = format!("{}-{copy}", item.holder_reference.name).into();
                holder["version"] = version.map_or(holder["version"].take(), Value::from);
            }
            if copy == 2 {
                drop_fields(&mut item.object["spec"], 6, rng);
            }
            request.items.push(item);
        }
    }
    request
}

/// A traced run shares no patch between items, and `call` no value.
#[test]
fn sharing_between_pools_changes_no_answer() {
    for_variations(|extension, fixture, rng| {
        let request = with_more_pools(fixture, rng);
        let engine = extension.engine_of(&fixture.provider).unwrap();
        let [shared, alone] =
            [Traces::Off, Traces::On].map(|d| engine.generate(&(&request).into(), d));
        assert_eq!(shared.patches, alone.patches);
        assert_eq!(shared.findings, alone.findings);

        let handler = engine.provider().handler("patches");
        let body = serde_json::to_vec(&request).unwrap();
        let read = extension.answer(Hook::GeneratePatches, &handler, &body);
        let given = extension.call(Hook::GeneratePatches, &handler, &request, &Facts::default());
        assert_eq!(json!(read.response), json!(given.response));
    });
}

#[test]
fn unknown_fields_survive() {
    // Objects that a variable describes in full, and so replaces whole.
    const REPLACED: [&str; 7] = [
        "/additionalTrustBundle",
        "/cluster",
        "/etcd/local",
        "/image",
        "/imageLookup",
        "/project",
        "/rollout/before",
    ];
    let unknown = json!({"big": 9_007_199_254_740_993_u64, "empty": [], "null": null, "a/b": 1.5});
    for_variations(|extension, fixture, _| {
        let mut marked = fixture.clone();
        let mut marks = Vec::new();
        for (position, template) in marked.templates.iter_mut().enumerate() {
            for pointer in pointers(&template.spec).into_iter().chain([String::new()]) {
                let in_list = pointer.split('/').any(|step| step.parse::<u8>().is_ok());
                let is_map = pointer.ends_with("Args") || pointer.ends_with("Tags");
                if let Some(Value::Object(fields)) = template.spec.pointer_mut(&pointer)
                    && !(in_list || is_map || REPLACED.iter().any(|end| pointer.ends_with(end)))
                {
                    fields.insert("future".to_owned(), unknown.clone());
                    marks.push((position, pointer + "/future"));
                }
            }
        }
        let Some(patched) = marked.patch(extension).0 else {
            return assert!(fixture.patch(extension).0.is_none());
        };
        for (position, pointer) in marks {
            let kept = patched.templates[position].spec.pointer(&pointer);
            assert_eq!(kept, Some(&unknown), "{pointer}");
        }
    });
}

#[test]
fn no_empty_value_is_written() {
    // Where an empty value means something: `taints: []` lifts kubeadm's default taint, and a zero
    // or `false` that the user gave turns something off.
    const MEANINGFUL: [&str; 2] = ["/taints", "/kubeadmConfigSpec"];
    let empty = [json!(null), json!(""), json!([]), json!({})];
    for_variations(|extension, fixture, _| {
        let patched = fixture.patch(extension).0.into_iter();
        for (after, before) in patched.flat_map(|p| p.templates).zip(&fixture.templates) {
            for pointer in pointers(&after.spec) {
                let value = after.spec.pointer(&pointer).unwrap();
                let was_there = before.spec.pointer(&pointer) == Some(value);
                let allowed = was_there || MEANINGFUL.iter().any(|end| pointer.ends_with(end));
                assert!(allowed || !empty.contains(value), "{pointer} is {value}");
            }
        }
    });
}

#[test]
fn a_value_of_the_wrong_shape_anywhere_gets_the_same_answer_every_time() {
    let extension = Extension::new().unwrap();
    let odd =
        json!([null, true, 0, -1, 1e300, u64::MAX, "", "{{", "é\n", [], [null], {}, {"": {}}]);
    for (seed, fixture) in (0..).zip(fixtures()) {
        let mut rng = Rng::with_seed(seed);
        let request = json!(fixture.request());
        let pointers = pointers(&request);
        for _ in 0..6 {
            let mut broken = request.clone();
            let slot = broken.pointer_mut(rng.choice(&pointers).unwrap()).unwrap();
            *slot = rng.choice(odd.as_array().unwrap()).unwrap().clone();
            let body = broken.to_string();
            let hooks = [
                (Hook::GeneratePatches, "patches"),
                (Hook::ValidateTopology, "validate"),
            ];
            for (hook, name) in hooks {
                let handler = fixture.handler(&extension, name);
                let answer = || json!(extension.answer(hook, &handler, body.as_bytes()).response);
                assert_eq!(answer(), answer());
            }
        }
    }
}

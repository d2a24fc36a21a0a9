//! `tests/frozen/pins-format-1.txt` was written and hashed by another program than this one.

use std::io::Write;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use super::{ANNOTATION, Fault, HANDLER, decode, encode};
use crate::capi::wire::Hook;
use crate::engine::hooks::Extension;
use crate::engine::rules::Facts;
use crate::testing::Fixture;

const STORED: &str = include_str!("../../../tests/frozen/pins-format-1.txt");

const TEMPLATES: &str = r#"
provider: generic
templates:
- holder: ControlPlane
  apiVersion: controlplane.cluster.x-k8s.io/v1beta2
  kind: KubeadmControlPlaneTemplate
  spec:
    kubeadmConfigSpec:
      files: [{path: /new, content: "é\n\"", contentFrom: {}}]
      ntp: {enabled: true}
      verbosity: 1
- {holder: MachineDeployment/md-0, apiVersion: bootstrap.cluster.x-k8s.io/v1beta2, kind: KubeadmConfigTemplate, spec: {}}
- {holder: MachineDeployment/md-0, apiVersion: infrastructure.cluster.x-k8s.io/v1beta1, kind: ToyTemplate, spec: {size: 2}}
- {holder: MachineDeployment/md-1, apiVersion: infrastructure.cluster.x-k8s.io/v1beta1, kind: ToyTemplate, spec: {size: 2}}
"#;

/// Each template's `spec.template.spec` after the handler that only applies pins, or its message.
fn apply(templates: &str, stored: &str) -> Result<Vec<Value>, String> {
    let builtin = json!({"metadata": {"annotations": {ANNOTATION: stored}}});
    let request = Fixture::parse(&format!("{templates}builtin: {builtin}\n")).request();
    let extension = Extension::new().unwrap();
    let reply = extension.call(Hook::GeneratePatches, HANDLER, &request, &Facts::default());
    if !reply.findings.is_empty() {
        assert!(reply.response.items.is_empty());
        return Err(reply.response.message);
    }
    let answers = request.items.into_iter().zip(reply.response.items);
    let patched = answers.map(|(mut item, answer)| {
        let patch: json_patch::Patch = serde_json::from_slice(&answer.patch.text()).unwrap();
        json_patch::patch(&mut item.object, &patch).unwrap();
        item.object["spec"]["template"]["spec"].take()
    });
    Ok(patched.collect())
}

fn packed(text: &[u8]) -> String {
    let mut packer = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    packer.write_all(text).unwrap();
    BASE64_STANDARD.encode(packer.finish().unwrap())
}

#[test]
fn format_1_holds_as_it_did_when_it_was_frozen() {
    let expected = [
        json!({"kubeadmConfigSpec": {"files": [{"path": "/old"}], "verbosity": 1}}),
        json!({"joinConfiguration": {"skipPhases": ["old"]}}),
        json!({"size": 1}),
        json!({"size": 2}),
    ];
    assert_eq!(apply(TEMPLATES, STORED).unwrap(), expected);
    let rewritten = encode(&decode(STORED).unwrap()).unwrap();
    assert_eq!(apply(TEMPLATES, &rewritten).unwrap(), expected);
}

#[test]
fn a_pin_lapses_whole_and_only_for_its_own_part() {
    let larger = TEMPLATES.replacen("size: 2", "size: 3", 1);
    let patched = apply(&larger, STORED).unwrap();
    assert_eq!(patched[0]["kubeadmConfigSpec"]["files"][0]["path"], "/old");
    assert_eq!(patched[1..3], [json!({}), json!({"size": 3})]);
}

#[test]
fn a_field_that_is_not_pinned_passes_through() {
    let patched = apply(&TEMPLATES.replace("verbosity: 1", "verbosity: 2"), STORED).unwrap();
    let expected = json!({"files": [{"path": "/old"}], "verbosity": 2});
    assert_eq!(patched[0]["kubeadmConfigSpec"], expected);
}

#[test]
fn an_upgrade_ends_the_pins_part_by_part() {
    let upgraded = TEMPLATES.replace(
        "- holder: ControlPlane\n",
        "- holder: ControlPlane\n  version: v1.35.0\n",
    );
    let patched = apply(&upgraded, STORED).unwrap();
    assert_eq!(patched[0]["kubeadmConfigSpec"]["files"][0]["path"], "/new");
    assert_eq!(patched[2], json!({"size": 1}));
}

#[test]
fn the_first_pin_that_fits_wins() {
    let mut pins = decode(STORED).unwrap();
    let (mut other, mut unfit) = (pins[1].clone(), pins[1].clone());
    other.fields[1].value = Some(json!(7));
    unfit.fingerprint = "00".to_owned();
    pins.splice(..0, [unfit, other]);
    let patched = apply(TEMPLATES, &encode(&pins).unwrap()).unwrap();
    assert_eq!(patched[2], json!({"size": 7}));
}

#[test]
fn another_api_version_stops_the_hook() {
    let older = TEMPLATES.replace(
        "bootstrap.cluster.x-k8s.io/v1beta2",
        "bootstrap.cluster.x-k8s.io/v1beta1",
    );
    let message = apply(&older, STORED).unwrap_err();
    assert!(
        message.contains("[invalid-pin]") && message.contains("md-0"),
        "{message}"
    );
}

#[test]
fn what_is_no_list_of_pins_is_refused_with_its_cause() {
    let damaged = Fault::Damaged("it does not hold a list of pins");
    let mut outside = decode(STORED).unwrap();
    outside[0].fields[0].path = vec!["spec".to_owned(), "version".to_owned()];
    let outside = json!({"format": 1, "pins": outside}).to_string();
    let cases = [
        ("!".to_owned(), Fault::Damaged("it is not base64")),
        (String::new(), Fault::Damaged("it cannot be unpacked")),
        (packed(b"{"), Fault::Damaged("it does not hold JSON")),
        (packed(br#"{"format": 2}"#), Fault::UnknownFormat(2)),
        (
            packed(br#"{"format": 1, "pins": [{}]}"#),
            Fault::Damaged("it does not hold a list of pins"),
        ),
        (packed(outside.as_bytes()), damaged),
        (packed(&vec![b' '; 3 << 20]), Fault::TooLarge),
        ("A".repeat(65 << 10), Fault::TooLarge),
    ];
    for (stored, fault) in cases {
        assert_eq!(decode(&stored).err(), Some(fault));
    }
}

#[test]
fn a_damaged_annotation_never_gives_other_pins() {
    let (mut rng, intact) = (fastrand::Rng::with_seed(24), decode(STORED).unwrap());
    let mut refused = 0;
    for _ in 0..2000 {
        let mut text = STORED.trim().to_owned();
        let at = rng.usize(..text.len());
        match rng.u8(..3) {
            0 => text.truncate(at),
            1 => drop(text.remove(at)),
            _ => text.replace_range(at..=at, &rng.alphanumeric().to_string()),
        }
        match decode(&text) {
            Ok(pins) => assert!(pins == intact, "{text}"),
            Err(_) => refused += 1,
        }
    }
    assert!(refused > 1900, "{refused}");
}

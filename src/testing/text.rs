//! Seeded properties of users' text: it is refused at its field, or it reaches the node as text.
//!
//! `tests/conformance/nodes` and `tests/slow/capa` put files and commands through the real renderers.

use std::collections::BTreeSet;
use std::process::Command;

use base64::prelude::{BASE64_STANDARD, Engine};
use fastrand::Rng;
use serde_json::{Value, json};

use super::{Fixture, project_path};
use crate::base::finding::{FieldPath, Place, Segment};
use crate::base::json::{self, items, text};
use crate::base::scalars::PastedText;
use crate::base::yaml;
use crate::engine::hooks::Extension;
use crate::engine::template::verbatim;

const PIECES: [&str; 32] = [
    "{{", "{%", "{#", "{", "}}", "\n", "\n\n", "\r\n", "\n--//", "\t", " ", ": ", ":", " #", "'",
    "\"", "\\", "$(id)", "$$", "`id`", ";", "%h", ",", "=", "-", "é", "\u{85}", "\u{2028}",
    "\u{1b}", "no", "a", "a\n",
];

fn awkward(rng: &mut Rng) -> String {
    (0..rng.usize(1..5))
        .map(|_| rng.choice(PIECES).unwrap())
        .collect()
}

fn sample() -> Fixture {
    Fixture::parse(&std::fs::read_to_string(project_path("tests/fixtures/text.yaml")).unwrap())
}

/// Each field of free text that `value` lacks, below the variables that it has.
fn missing(schema: &Value, values: &[&Value], at: &FieldPath, found: &mut BTreeSet<String>) {
    let is_group = at.segments().len() < 2 && at.last_key().is_none_or(|key| key == "controlPlane");
    if schema["type"] == "string" && schema["enum"].is_null() && values.is_empty() {
        found.insert(at.to_string());
    }
    for (key, field) in schema["properties"].as_object().into_iter().flatten() {
        let inner: Vec<_> = values.iter().filter_map(|value| value.get(key)).collect();
        if !(is_group && inner.is_empty()) {
            missing(field, &inner, &at.clone().key(key), found);
        }
    }
    let entries: Vec<_> = values.iter().flat_map(|value| items(value)).collect();
    if let Some(entry) = schema.get("items") {
        missing(entry, &entries, &at.clone().index(0), found);
    }
}

#[test]
fn the_sample_has_every_text_of_its_variables() {
    let (extension, sample, mut found) = (Extension::new().unwrap(), sample(), BTreeSet::new());
    for (name, schema) in extension.engine_of("generic").unwrap().schemas() {
        let values = Vec::from_iter(sample.variables.get(name));
        missing(&schema, &values, &FieldPath::default(), &mut found);
    }
    assert_eq!(found, BTreeSet::new());
}

/// Fails if a bootstrap provider or cloud-init would read any of a node's `spec` as more than text.
fn check(spec: &Value, given: &str) {
    for (path, value) in json::leaves(spec) {
        let (at, value) = (path.to_string(), text(value));
        assert!(!PastedText::has_jinja(value), "{given:?} is Jinja in {at}");
        if at.ends_with(".content") {
            continue;
        }
        let is_command = at.contains("KubeadmCommands");
        assert!(
            is_command || PastedText::check(value).is_ok(),
            "{given:?} adds a line in {at}"
        );
        if at.contains("kubeletExtraArgs") {
            assert!(
                !value.contains([' ', '"', '\'', '$', '`', '\\']),
                "{given:?} leaves the flag {at}"
            );
        }
    }
    let node = spec.get("kubeadmConfigSpec").unwrap_or(spec);
    for file in items(&node["files"]) {
        for field in ["path", "owner"]
            .into_iter()
            .filter(|field| file[field].is_string())
        {
            let read = yaml::value_from_str(&format!("key: {}", text(&file[field]))).unwrap();
            assert!(
                read["key"].is_string() && read.as_object().unwrap().len() == 1,
                "{given:?} in {field}"
            );
        }
        if text(&file["path"]).starts_with("/etc/sysctl.d/") {
            assert_eq!(arrived(file).lines().count(), 1, "{given:?} adds a setting");
        }
    }
}

/// A file's content, after it has been pasted into a block as the providers do.
fn arrived(file: &Value) -> String {
    let pasted = text(&file["content"]).replace('\n', "\n      ");
    let read =
        yaml::value_from_str(&format!("-   content: |\n      {pasted}\n-   path: next\n")).unwrap();
    let content = text(&read[0]["content"]);
    match file.get("encoding") {
        Some(_) => String::from_utf8(BASE64_STANDARD.decode(content.trim()).unwrap()).unwrap(),
        None => content.to_owned(),
    }
}

#[test]
fn text_in_any_field_is_refused_there_or_stays_text() {
    let (extension, mut rng) = (Extension::new().unwrap(), Rng::with_seed(1));
    let (mut refused, mut taken) = (0, 0);
    for version in ["v1.29.0", "v1.34.1"] {
        let mut sample = sample();
        sample.version = Some(version.to_owned());
        assert!(sample.patch(&extension).0.is_some());
        for (name, value) in &sample.variables {
            for (path, leaf) in json::leaves(value) {
                let (last, parent) = path.segments().split_last().unwrap();
                let in_map = matches!(last, Segment::Key(key) if ["Gate", "claim", "flag", "key", "vm.a"].contains(&&**key))
                    && !path.to_string().contains("secret");
                for round in 0..12 {
                    let (mut varied, given) = (sample.clone(), awkward(&mut rng));
                    let value = varied.variables.get_mut(name).unwrap();
                    if let (Segment::Key(key), true) =
                        (last, in_map && (round < 4 || !leaf.is_string()))
                    {
                        *json::find_mut(value, &parent.into()).unwrap() =
                            json!({format!("{key}{given}"): leaf});
                    } else {
                        *json::find_mut(value, &path).unwrap() =
                            format!("{}{given}", text(leaf)).into();
                    }
                    match varied.patch(&extension) {
                        (Some(patched), _) => {
                            taken += 1;
                            patched
                                .templates
                                .iter()
                                .for_each(|template| check(&template.spec, &given));
                        }
                        (None, findings) => {
                            refused += 1;
                            let is_there = |place: &Place| matches!(place, Place::Variable { field, .. } if field.segments().starts_with(parent));
                            assert!(
                                findings.iter().all(|f| is_there(&f.place)),
                                "{path}: {findings:#?}"
                            );
                        }
                    }
                }
            }
        }
    }
    assert!(
        refused > 100 && taken > 100,
        "{refused} refused, {taken} taken"
    );
}

#[test]
fn a_file_arrives_byte_for_byte() {
    let mut rng = Rng::with_seed(2);
    for content in (0..2000).map(|_| awkward(&mut rng)).chain([String::new()]) {
        let file = verbatim::file("/a", "0644", &content);
        assert!(
            !PastedText::has_jinja(text(&file["content"])),
            "{content:?}"
        );
        assert_eq!(arrived(&file), content);
    }
}

#[test]
fn a_command_runs_as_it_was_written_and_ends_the_script_if_it_fails() {
    let mut rng = Rng::with_seed(3);
    let texts: Vec<_> = (0..300).map(|_| awkward(&mut rng)).collect();
    let print = |text: &String| format!("printf %s '{}' # {{{{", text.replace('\'', r"'\''"));
    let commands = texts
        .iter()
        .map(print)
        .chain(["set -e\nfalse\necho on".to_owned(), "echo later".to_owned()]);
    let script = commands
        .map(|code| verbatim::command(&code) + "\n")
        .collect::<String>();
    assert!(script.is_ascii() && !PastedText::has_jinja(&script) && !script.contains("\n--"));
    for shell in ["sh", "bash"] {
        let output = Command::new(shell).args(["-c", &script]).output().unwrap();
        assert_eq!(String::from_utf8(output.stdout).unwrap(), texts.concat());
        assert_eq!(output.status.code(), Some(1));
    }
}

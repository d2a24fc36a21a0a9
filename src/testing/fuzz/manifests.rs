//! Manifests, from their bytes to the printed report and diff.

use std::collections::BTreeMap;
use std::io::sink;
use std::sync::Arc;

use clap::ValueEnum;
use serde_json::{Value, json};

use super::{damage, damaged_json, fuzz};
use crate::analysis::diff;
use crate::analysis::fleet::{self, Sources};
use crate::analysis::render::{Files, Registered};
use crate::base::finding::Severity;
use crate::base::yaml;
use crate::engine::hooks::Extension;
use crate::input::files::{File, Manifests, Variables};
use crate::input::report;
use crate::testing::{example, project_path};

fn files(bytes: &[u8]) -> Vec<File> {
    Vec::from_iter(File::from_reader("input.yaml", bytes).ok())
}

fn read(path: &str) -> Vec<u8> {
    std::fs::read(project_path(path)).unwrap()
}

fn list(objects: impl Into<Value>) -> Value {
    json!({"apiVersion": "v1", "kind": "List", "items": objects.into()})
}

/// Classes with inline patches, CEL rules and both API versions, and some of our own.
fn topologies() -> Vec<Value> {
    let inline = ["v1beta1", "v1beta2"].map(|version| {
        let bytes = read(&format!("tests/conformance/testdata/render/{version}.yaml"));
        list(Manifests::parse(files(&bytes), None, &mut Vec::new()).objects())
    });
    let base = String::from_utf8(read("tests/fixtures/topology/base.yaml")).unwrap();
    let base = list(yaml::value_from_str(&base).unwrap());
    let ours = ["nutanix/managed-etcd", "eks/cluster"].map(|name| list(example(name)));
    inline.into_iter().chain(ours).chain([base]).collect()
}

#[test]
fn the_reader() {
    let sound = [
        "examples/docker/cluster.yaml",
        "examples/nutanix/hardened.yaml",
    ]
    .map(read);
    let parse = |bytes: &[u8]| {
        let mut problems = Vec::new();
        let manifests = Manifests::parse(files(bytes), Some(&Variables::default()), &mut problems);
        problems.is_empty() && !manifests.objects().is_empty()
    };
    fuzz(
        400,
        |rng| damage::bytes(rng.choice(&sound).unwrap(), rng),
        parse,
    );
}

#[test]
fn validating() {
    let (sound, extension) = (topologies(), Arc::new(Extension::new().unwrap()));
    let validate = move |bytes: &[u8]| {
        let files = Files {
            manifests: files(bytes),
            crds: Vec::new(),
            previous: Vec::new(),
            variables: None,
            problems: Vec::new(),
        };
        let input = files.parse();
        let extensions = Registered::new(Arc::clone(&extension), BTreeMap::new(), input.objects());
        let report = input.render(&extensions).report;
        for format in report::Format::value_variants() {
            report.write(*format, &mut sink()).unwrap();
        }
        report.count(Severity::Error) == 0
    };
    fuzz(
        60,
        |rng| damaged_json(rng.choice(&sound).unwrap(), rng),
        validate,
    );
}

#[test]
fn diffing() {
    let (sound, extension) = (topologies(), Arc::new(Extension::new().unwrap()));
    // One line for each side.
    let sides = |rng: &mut fastrand::Rng| {
        let sound = rng.choice(&sound).unwrap();
        let mut sides = [sound.clone(), sound.clone()];
        damage::tree(&mut sides[rng.usize(..2)], rng);
        format!("{}\n{}", sides[0], sides[1]).into_bytes()
    };
    let compare = move |bytes: &[u8]| {
        let (before, after) = str::from_utf8(bytes).unwrap().split_once('\n').unwrap();
        let sides = [
            files(before.as_bytes()),
            Vec::new(),
            files(after.as_bytes()),
        ];
        let sources = Sources::parse(sides, Vec::new(), None, Vec::new());
        let preview = fleet::run(&sources, &extension, Default::default());
        let formats = diff::print::Format::value_variants().iter();
        for (fleet, format) in preview.fleet.iter().cycle().zip(formats) {
            diff::print::write(fleet, &preview.report, *format, &mut sink()).unwrap();
        }
        preview.report.count(Severity::Error) == 0
    };
    fuzz(30, sides, compare);
}

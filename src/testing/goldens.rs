//! Fixture in, whole result out. `<case>.yaml` has its result in `<case>.expected.yaml`.
//!
//! - `generators/<name>/` runs that generator alone, so that its result shows only its work.
//! - `providers/<name>/` runs a whole registry, which pins the order of files and commands.
//! - `findings/<code>/` runs both hooks and keeps only the findings.

use std::collections::BTreeSet;
use std::path::Path;

use serde_json::{Value, json};

use super::{Fixture, check_generated, project_path};
use crate::analysis::explain::manual::Manual;
use crate::base::finding::{Code, Finding};
use crate::base::yaml;
use crate::engine::generators::Generator;
use crate::engine::hooks::Extension;
use crate::engine::{registry, runner};

/// Every generator of every provider, once.
fn generators() -> Vec<&'static Generator> {
    Manual(&Extension::new().unwrap()).generators()
}

/// Every code that a hook can answer with, once.
fn codes() -> BTreeSet<&'static Code> {
    let rules = registry::all().into_iter().flat_map(|p| p.rules);
    let engine = runner::CODES.iter().copied();
    rules.map(|rule| rule.code).chain(engine).collect()
}

/// The fixture's provider with no generator but `name`.
fn only(name: &str, fixture: &Fixture) -> Extension {
    let mut providers = registry::all();
    providers.retain(|provider| provider.name == fixture.provider);
    for provider in &mut providers {
        let read = provider.generators.iter().flat_map(|g| g.reads);
        provider.also_accepts.extend(read);
        provider.generators.retain(|g| g.name == name);
    }
    Extension::of(providers).unwrap()
}

fn check_result(path: &Path, patched: Option<&Fixture>, findings: &[Finding]) {
    let mut result = json!({});
    if !findings.is_empty() {
        result["findings"] = findings.iter().map(Finding::to_string).collect();
    }
    if let Some(patched) = patched {
        let templates = patched.templates.iter();
        result["templates"] = templates
            .map(|t| json!({"holder": t.holder, "kind": t.kind, "spec": t.spec}))
            .collect();
    }
    let text = yaml::to_string(&result).unwrap();
    check_generated(&path.with_extension("expected.yaml"), &text);
}

fn specs(fixture: &Fixture) -> Vec<&Value> {
    fixture.templates.iter().map(|t| &t.spec).collect()
}

#[test]
fn every_generator_has_a_fixture_that_makes_it_fire() {
    for generator in generators() {
        let mut fired = false;
        for (path, fixture) in Fixture::all_in(&format!("generators/{}", generator.name)) {
            let (patched, mut findings) = fixture.patch(&only(generator.name, &fixture));
            // Alone, a generator leaves the others' variables unapplied.
            findings.retain(|finding| finding.code.name != "variable-not-applied");
            check_result(&path, patched.as_ref(), &findings);
            fired |= patched.is_some_and(|patched| specs(&patched) != specs(&fixture));
        }
        assert!(fired, "no fixture makes {} write", generator.name);
    }
}

#[test]
fn every_provider_has_a_fixture_that_passes_its_rules() {
    let extension = Extension::new().unwrap();
    for provider in registry::all() {
        let fixtures = Fixture::all_in(&format!("providers/{}", provider.name));
        assert!(!fixtures.is_empty(), "{} has no fixture", provider.name);
        for (path, fixture) in fixtures {
            let findings = fixture.findings(&extension);
            assert!(!findings.iter().any(Finding::is_error), "{findings:#?}");
            check_result(&path, fixture.patch(&extension).0.as_ref(), &findings);
        }
    }
}

#[test]
fn every_code_has_a_fixture_that_raises_it() {
    let extension = Extension::new().unwrap();
    for code in codes() {
        let mut raised = false;
        for (path, fixture) in Fixture::all_in(&format!("findings/{}", code.name)) {
            let mut findings = fixture.findings(&extension);
            findings.retain(|finding| finding.code == code);
            check_result(&path, None, &findings);
            raised |= !findings.is_empty();
        }
        assert!(raised, "no fixture raises {}", code.name);
    }
}

#[test]
fn names_are_unique_and_described_and_own_every_fixture_folder() {
    let generators = generators().into_iter().map(|g| (g.name, g.description));
    let codes = codes().into_iter().map(|c| (c.name, c.description));
    let registries: [(_, Vec<_>); 2] = [
        ("generators", generators.collect()),
        ("findings", codes.collect()),
    ];
    for (folder, entries) in registries {
        let mut names = Vec::new();
        for (name, description) in entries {
            assert!(description.ends_with('.'), "{name} needs a description");
            names.push(name.to_owned());
        }
        let folders = project_path("tests/fixtures")
            .join(folder)
            .read_dir()
            .unwrap();
        let folders = folders.map(|entry| entry.unwrap().file_name().into_string().unwrap());
        let mut folders: Vec<String> = folders.collect();
        names.sort();
        folders.sort();
        assert_eq!(names, folders);
    }
}

/// A Cluster that ran before a rule was added must go on reconciling.
#[test]
fn version_1_stops_on_none_of_the_errors_that_came_with_version_2() {
    let extension = Extension::new().unwrap();
    let whole = codes().into_iter().filter(|code| code.stops_since == 2);
    let whole = whole.map(|code| format!("findings/{}", code.name));
    let cases = [
        "machine-too-small/one-cpu",
        "machine-too-small/reservations",
        "machine-too-small/aws",
        "invalid-machine-details/counted-twice",
    ];
    let mut tolerated = 0;
    for folder in whole.chain(cases.map(|case| format!("findings/{case}.yaml"))) {
        for (path, mut fixture) in Fixture::all_in(&folder) {
            for version in [1, 2] {
                fixture.handler_version = Some(version);
                let mut findings = fixture.findings(&extension);
                findings.retain(|finding| folder.contains(finding.code.name));
                tolerated += findings.iter().filter(|f| f.is_tolerated()).count();
                assert!(
                    findings.iter().all(|f| f.stops() == (version == 2)),
                    "{}: {findings:#?}",
                    path.display()
                );
            }
        }
    }
    assert!(tolerated > 20, "{tolerated}");
}

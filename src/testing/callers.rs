//! The five callers of the judge, given the same edits.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;
use std::sync::Arc;

use prost::Message;
use regex::Regex;
use serde::Deserialize;
use serde_json::{Value, json};
use tempfile::TempDir;

use super::{Management, edit, example, flags};
use crate::analysis::diff::Verdict;
use crate::analysis::fleet;
use crate::analysis::golden::{self, Suites};
use crate::analysis::render::{self, Registered};
use crate::base::yaml;
use crate::engine::hooks::Extension;
use crate::input::report::Report;
use crate::server::grpc::proto;
use crate::server::grpc::worker::Task;
use crate::server::webhook;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Case {
    example: String,
    #[serde(default)]
    old: BTreeMap<String, Value>,
    new: BTreeMap<String, Value>,
    /// Whether the edits to the class and its templates make copies, to which the Cluster moves.
    #[serde(default)]
    rebase: bool,
    findings: BTreeSet<String>,
    refused: bool,
    /// The callers that cannot be given this edit.
    #[serde(default)]
    not_for: Vec<String>,
}

/// Each finding's code with the field that it is about, and whether the change is refused.
type Answer = (BTreeSet<(String, String)>, bool);

struct Callers {
    extension: Arc<Extension>,
    folder: TempDir,
    states: [Vec<Value>; 2],
}

#[test]
fn every_caller_gets_the_same_findings_for_an_edit() {
    let cases = yaml::value_from_str(include_str!("../../tests/fixtures/changes.yaml")).unwrap();
    let cases: BTreeMap<String, Case> = serde_json::from_value(cases).unwrap();
    let extension = Arc::new(Extension::new().unwrap());
    for (name, case) in &cases {
        let callers = Callers {
            extension: Arc::clone(&extension),
            folder: TempDir::new().unwrap(),
            states: case.states(),
        };
        for (file, objects) in ["old.txt", "new.txt"].iter().zip(&callers.states) {
            fs::write(callers.folder.path().join(file), text(objects)).unwrap();
        }
        let expected = callers.validate();
        let codes: BTreeSet<_> = expected.0.iter().map(|(code, _)| code.clone()).collect();
        assert_eq!(
            (&codes, expected.1),
            (&case.findings, case.refused),
            "{name}"
        );
        let others = [
            ("diff", Callers::diff as fn(&Callers) -> Answer),
            ("test", Callers::test),
            ("gRPC Validate", Callers::grpc_validate),
            ("gRPC Diff", Callers::grpc_diff),
            ("webhook", Callers::webhook),
        ];
        for (caller, ask) in others {
            if !case.not_for.iter().any(|other| other == caller) {
                assert_eq!(ask(&callers), expected, "{caller}: {name}");
            }
        }
    }
    for code in crate::analysis::judge::CODES {
        assert!(
            cases.values().any(|case| case.findings.contains(code.name)),
            "{}",
            code.name
        );
    }
}

impl Case {
    fn states(&self) -> [Vec<Value>; 2] {
        let mut old = example(&self.example);
        self.old
            .iter()
            .for_each(|(target, patch)| edit(&mut old, target, patch));
        let mut new = old.clone();
        self.new
            .iter()
            .for_each(|(target, patch)| edit(&mut new, target, patch));
        if self.rebase {
            edit(
                &mut new,
                "Cluster.spec.topology.classRef.namespace",
                &json!("next"),
            );
            for object in new.iter_mut().filter(|object| object["kind"] != "Cluster") {
                object["metadata"]["namespace"] = json!("next");
            }
        }
        [old, new]
    }
}

fn text(objects: &[Value]) -> String {
    objects
        .iter()
        .map(|object| yaml::to_document(object).unwrap())
        .collect()
}

/// It says how `diff` took its two sides, which the other callers do not have.
const ABOUT_SIDES: &str = "only-before";

fn of_report(report: &Report) -> BTreeSet<(String, String)> {
    let found = report
        .diagnostics
        .iter()
        .filter(|found| found.problem.code.name != ABOUT_SIDES);
    found
        .map(|found| {
            (
                found.problem.code.name.to_owned(),
                found.field.clone().unwrap(),
            )
        })
        .collect()
}

fn of_grpc(findings: Vec<proto::Finding>, status: i32) -> Answer {
    let found = findings
        .into_iter()
        .filter(|found| found.code != ABOUT_SIDES)
        .map(|found| (found.code, found.field));
    (found.collect(), status != i32::from(proto::Status::Success))
}

impl Callers {
    fn register(&self, objects: &[Value]) -> Registered {
        Registered::new(Arc::clone(&self.extension), BTreeMap::new(), objects)
    }

    fn validate(&self) -> Answer {
        let [old, new] = ["old.txt", "new.txt"].map(|name| self.folder.path().join(name));
        let paths: render::Paths = flags(&[("-f", &new)]);
        let input = paths.read(&[old]).parse();
        let report = input.render(&self.register(input.objects())).report;
        (
            of_report(&report),
            report.count(crate::base::finding::Severity::Error) > 0,
        )
    }

    fn diff(&self) -> Answer {
        let [old, new] = ["old.txt", "new.txt"].map(|name| self.folder.path().join(name));
        let paths: fleet::Paths = flags(&[("--from", &old), ("--to", &new)]);
        let preview = fleet::run(&paths.read(), &self.extension, Default::default());
        (
            of_report(&preview.report),
            preview
                .fleet
                .unwrap()
                .any(|verdict| verdict == Verdict::Refused),
        )
    }

    fn test(&self) -> Answer {
        let case = self.folder.path().join("case.yaml");
        let run = |objects: &[Value], updates| {
            let (cluster, class): (Vec<_>, Vec<_>) = objects
                .iter()
                .cloned()
                .partition(|o| o["kind"] == "Cluster");
            fs::write(&case, text(&cluster)).unwrap();
            fs::write(case.with_file_name("class.yaml"), text(&class)).unwrap();
            let suites = Suites::find(Path::new(&case)).unwrap().unwrap();
            let results = suites
                .run(&golden::Tools::of(&self.extension), updates)
                .unwrap();
            let mut printed = Vec::new();
            golden::text::write(&results, &mut printed).unwrap();
            anstream::adapter::strip_str(str::from_utf8(&printed).unwrap()).to_string()
        };
        run(&self.states[0], true);
        let printed = run(&self.states[1], false);
        let finding =
            Regex::new(r"(?s)(?:error|warning)\[([a-z-]+)\]:.*?in: [^,\n]*, (\S+)").unwrap();
        let found = finding
            .captures_iter(&printed)
            .map(|found| (found[1].to_owned(), found[2].to_owned()));
        (
            found.collect(),
            printed.contains("would be refused") || printed.contains("is now refused"),
        )
    }

    fn files(&self) -> [Vec<proto::File>; 2] {
        self.states.each_ref().map(|objects| {
            vec![proto::File {
                name: String::new(),
                content: text(objects),
            }]
        })
    }

    fn grpc_validate(&self) -> Answer {
        let [previous, manifests] = self.files();
        let request = proto::ValidateRequest {
            manifests,
            previous,
            ..Default::default()
        };
        let (_, response) = Task::Validate.answer(&self.extension, &request.encode_to_vec());
        let response = proto::ValidateResponse::decode(&response[..]).unwrap();
        of_grpc(response.findings, response.status)
    }

    fn grpc_diff(&self) -> Answer {
        let [before, after] = self.files();
        let request = proto::DiffRequest {
            before,
            after,
            ..Default::default()
        };
        let (_, response) = Task::Diff.answer(&self.extension, &request.encode_to_vec());
        let response = proto::DiffResponse::decode(&response[..]).unwrap();
        of_grpc(response.findings, response.status)
    }

    fn webhook(&self) -> Answer {
        let [old, new] = self
            .states
            .each_ref()
            .map(|all| all.iter().find(|o| o["kind"] == "Cluster"));
        let request = json!({"uid": "u", "object": new, "oldObject": old});
        let live = Management {
            stored: self.states.concat(),
            ..Management::default()
        };
        let request = serde_json::from_value(request).unwrap();
        let review = webhook::review(Arc::clone(&self.extension), Some(&live), request);
        let mut runtime = tokio::runtime::Builder::new_current_thread();
        let answer = runtime
            .enable_time()
            .build()
            .unwrap()
            .block_on(review)
            .into_review();
        let answer = &answer["response"];
        let causes = answer["status"]["details"]["causes"]
            .as_array()
            .into_iter()
            .flatten();
        let causes = causes.map(|c| {
            format!(
                "{}: {}",
                c["field"].as_str().unwrap(),
                c["message"].as_str().unwrap()
            )
        });
        let warnings = answer["warnings"].as_array().into_iter().flatten();
        let lines = causes.chain(warnings.map(|line| line.as_str().unwrap().to_owned()));
        let finding = Regex::new(r"^(\S+): \[([a-z-]+)\]").unwrap();
        let found = lines.map(|line| {
            let found = finding.captures(&line).unwrap();
            (found[2].to_owned(), found[1].to_owned())
        });
        (found.collect(), answer["allowed"] == false)
    }
}

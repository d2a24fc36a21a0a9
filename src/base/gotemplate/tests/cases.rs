//! Holds the module to the results that `tests/gotemplate/run` records from real Go and sprig.

use std::collections::BTreeSet;

use serde::Deserialize;
use serde_json::Value;

use crate::base::gotemplate::error::Cause;
use crate::base::gotemplate::functions::{self, Body};
use crate::base::gotemplate::{Dialect, Error, Template};

/// A line of `cases.jsonl`. `main.go` describes the fields.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Case {
    pub template: String,
    #[serde(default)]
    plain: bool,
    #[serde(default = "shared_data")]
    data: Value,
    gap: Option<String>,
    output: Option<String>,
    fails: Option<Stage>,
}

#[derive(Debug, Deserialize, PartialEq)]
#[serde(rename_all = "lowercase")]
pub enum Stage {
    Parse,
    Render,
}

impl Case {
    /// Runs `source` with this case's dialect and data.
    pub fn run(&self, source: &str) -> Result<String, (Stage, Error)> {
        let parse = if self.plain {
            Template::plain
        } else {
            Template::sprig
        };
        let template = parse(source).map_err(|error| (Stage::Parse, error))?;
        template
            .render(&self.data)
            .map_err(|error| (Stage::Render, error))
    }

    fn disagreement(&self) -> Option<String> {
        let ours = self.run(&self.template);
        let agrees = match (&ours, &self.gap) {
            (Ok(text), None) => self.output.as_ref() == Some(text),
            (Err((_, error)), None) if matches!(error.cause, Cause::Unsupported(_)) => {
                self.fails.is_some()
            }
            (Err((stage, _)), None) => self.fails.as_ref() == Some(stage),
            (Ok(_), Some(_)) => false,
            (Err((_, error)), Some(gap)) => {
                self.output.is_some()
                    && matches!(error.cause, Cause::Unsupported(_))
                    && error.message().contains(gap)
            }
        };
        (!agrees).then(|| {
            format!(
                "{}\n    Go: {:?} {:?}\n  ours: {ours:?}",
                self.template, self.output, self.fails
            )
        })
    }
}

fn shared_data() -> Value {
    serde_json::from_str(include_str!("../../../../tests/gotemplate/data.json")).unwrap()
}

pub fn cases() -> Vec<Case> {
    let lines = include_str!("../../../../tests/gotemplate/cases.jsonl").lines();
    lines
        .map(|line| serde_json::from_str(line).unwrap())
        .collect()
}

#[test]
fn every_case_has_the_result_that_go_recorded() {
    let disagreements: Vec<_> = cases().iter().filter_map(Case::disagreement).collect();
    assert!(disagreements.is_empty(), "{}", disagreements.join("\n"));
}

#[test]
fn every_function_and_method_has_a_case_that_renders() {
    let cases = cases();
    let rendered = || {
        cases
            .iter()
            .filter(|case| case.output.is_some() && case.gap.is_none())
    };
    let is_called = |name: &str| {
        rendered().any(|case| {
            case.template
                .split([' ', '(', ')'])
                .any(|word| word == name)
        })
    };
    let uncalled: Vec<_> = functions::all(Dialect::Sprig)
        .filter(|function| !matches!(function.body, Body::Refused(_)) && !is_called(function.name))
        .map(|function| function.name)
        .collect();
    assert_eq!(uncalled, ["call"], "only `call` is in no case that renders");

    for method in functions::METHODS.into_iter().flatten() {
        let call = format!(".{} ", method.name);
        assert!(
            rendered().any(|case| case.template.contains(&call)),
            "{} has no case",
            method.name
        );
    }
}

#[test]
fn the_functions_are_exactly_the_builtins_and_sprigs_hermetic_set() {
    let names = |dialect| functions::all(dialect).map(|function| function.name);
    let hermetic = include_str!("../../../../tests/gotemplate/functions.txt").lines();
    let expected: BTreeSet<_> = hermetic.chain(names(Dialect::Plain)).collect();
    assert_eq!(names(Dialect::Sprig).collect::<BTreeSet<_>>(), expected);
}

#[test]
fn a_refused_function_is_named_in_its_error_and_in_the_manual() {
    let manual = include_str!("../../../../docs/reference/go-templates.md");
    for function in functions::all(Dialect::Sprig) {
        if let Body::Refused(reason) = function.body {
            let name = format!("`{}`", function.name);
            let template = Template::sprig(&format!("{{{{ {} }}}}", function.name)).unwrap();
            let error = template.render(&Value::Null).unwrap_err();
            assert_eq!(
                error.message(),
                format!("topopatch does not support {name}: {reason}")
            );
            assert!(
                manual.contains(&name),
                "docs/reference/go-templates.md does not list {name}"
            );
        }
    }
}

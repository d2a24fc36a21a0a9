//! Writes the reference pages of the manual from the registry, and fails if one is stale.

use std::fmt::Write;

use super::{check_generated, project_path};
use crate::analysis::explain::manual::{Manual, VariableEntry, chart_facts, describe};
use crate::engine::hooks::Extension;
use crate::engine::variables::Root;
use crate::resources::addons::charts;

fn check_page(name: &str, title: &str, introduction: &str, body: &str) {
    let notice = "<!-- Generated from the code by `UPDATE_GOLDENS=1 cargo test`. -->";
    let page = format!("{notice}\n\n# {title}\n\n{introduction}\n{body}");
    check_generated(&project_path(&format!("docs/reference/{name}.md")), &page);
}

#[test]
fn the_page_of_generators_is_current() {
    let manual = Manual(&Extension::new().unwrap());
    let mut body = String::from("\n| Provider | Running order |\n|---|---|\n");
    for provider in manual.newest().iter().map(|engine| engine.provider()) {
        let names = provider
            .generators
            .iter()
            .map(|g| format!("[{0}](#{0})", g.name));
        let names = names.collect::<Vec<_>>().join(", ");
        writeln!(body, "| `{}` | {names} |", provider.name).unwrap();
    }
    for generator in manual.generators() {
        let (name, description) = (generator.name, generator.description);
        writeln!(body, "\n## {name}\n\n{description}\n").unwrap();
        for fact in manual.facts(generator) {
            writeln!(body, "- {fact}").unwrap();
        }
    }
    let introduction = "Each generator reads a few variables and patches a few templates. The \
        paths that it writes are relative to `spec.template.spec`.";
    check_page("generators", "Generators", introduction, &body);
}

#[test]
fn the_page_of_findings_is_current() {
    let mut body = String::new();
    for code in Manual(&Extension::new().unwrap()).codes() {
        writeln!(body, "\n## {}\n\n{}", code.name, describe(code)).unwrap();
    }
    let introduction = "Every finding has one of these codes. An error fails `validate`, and \
        also stops the Cluster from being reconciled unless its entry says otherwise. A warning \
        does neither.";
    check_page("findings", "Findings", introduction, &body);
}

#[test]
fn the_page_of_variables_is_current() {
    let manual = Manual(&Extension::new().unwrap());
    let mut body = String::new();
    for root in Root::ALL {
        let mut heading = None;
        for entry in &manual.variables(root) {
            let VariableEntry {
                path,
                kind,
                description,
                providers,
            } = entry;
            assert!(!description.is_empty(), "{path:?} has no description");
            if heading.replace(&path[0]) != Some(&path[0]) {
                writeln!(
                    body,
                    "\n## {}.{}\n",
                    root.name(),
                    path[0].trim_end_matches(['[', ']', '.', '*'])
                )
                .unwrap();
                writeln!(body, "| Field | Type | Description | Providers |").unwrap();
                writeln!(body, "|---|---|---|---|").unwrap();
            }
            let path = path.join(".");
            writeln!(body, "| `{path}` | {kind} | {description} | {providers} |").unwrap();
        }
    }
    let introduction = "A field gets its default only if its parent object is set. An override \
        replaces the whole variable, so a field that it leaves out gets its default and not the \
        Cluster's value. A third variable, `poolConfig`, has the fields of `workerConfig` and is \
        [merged over it](../how-to/production.md#change-a-few-fields-for-one-pool).";
    check_page("variables", "Variables", introduction, &body);
}

#[test]
fn the_page_of_addons_is_current() {
    let mut body = String::new();
    for chart in charts::ALL {
        writeln!(body, "\n## {}\n\n{}\n", chart.title, chart.description).unwrap();
        for fact in chart_facts(chart) {
            writeln!(body, "- {fact}").unwrap();
        }
    }
    let introduction = "These are the charts that the `-v2` handlers install. \
         [Add-ons](../how-to/manage-addons.md) explains how they are installed, and `topopatch \
         render` prints the Helm values that each chart gets for a Cluster.";
    check_page("addons", "Add-ons", introduction, &body);
}

//! Finds entries of the manual by name, and lays them out for a terminal.

use anyhow::{Result, bail};
use itertools::Itertools;

use super::manual::{Manual, VariableEntry, chart_facts, code_list, describe};
use super::{DIM, HEADING};
use crate::base::finding::{did_you_mean, first_few};
use crate::engine::variables::Root;
use crate::engine::variables::pool::{self, POOL_CONFIG};
use crate::input::report::wrapped;
use crate::resources::addons::charts;

/// A variable's entry under its full name, such as `clusterConfig.users.name`.
type Named = (String, VariableEntry);

/// Lists every name that has an entry, except for the fields inside variables.
pub(crate) fn index(manual: &Manual) -> String {
    let variables = variables(manual);
    let outermost = variables.iter().filter(|(_, entry)| entry.path.len() == 1);
    let generators = manual.generators().into_iter().map(|g| g.name);
    let lists: [(_, Vec<_>); 4] = [
        (
            "Variables",
            outermost
                .map(|(name, _)| &**name)
                .chain([POOL_CONFIG])
                .collect(),
        ),
        ("Generators", generators.collect()),
        (
            "Add-ons",
            charts::ALL.iter().map(|chart| chart.release).collect(),
        ),
        ("Findings", manual.codes().iter().map(|c| c.name).collect()),
    ];
    let sections = lists.map(|(title, names)| {
        let names: Vec<_> = names.into_iter().unique().collect();
        format!(
            "{HEADING}{title}{HEADING:#}\n{}",
            wrapped(&names.join(", "), "  ")
        )
    });
    sections.join("\n") + "\nRun `topopatch explain NAME` for an entry.\n"
}

/// Formats the entries called `name`. Any suffix of a variable's path also matches.
pub(crate) fn entries(manual: &Manual, name: &str) -> Result<String> {
    let mut found = Vec::new();
    let variables = variables(manual);
    if name.eq_ignore_ascii_case(POOL_CONFIG) {
        found.push(heading("Variable", POOL_CONFIG) + &wrapped(pool::DESCRIPTION, "  "));
    }
    let wanted = format!(".{}", bare(name).to_lowercase());
    let roots: [&str; 2] = Root::ALL.map(Root::name);
    let names = variables.iter().map(|(full, _)| full.as_str());
    let names = roots.into_iter().chain(names);
    let names: Vec<_> = names.unique().collect();
    for full in &names {
        if format!(".{}", full.to_lowercase()).ends_with(&wanted) {
            found.push(variable(manual, full, &variables));
        }
    }
    let (generators, codes) = (manual.generators(), manual.codes());
    for generator in generators
        .iter()
        .filter(|g| g.name.eq_ignore_ascii_case(name))
    {
        let facts = manual.facts(generator);
        found.push(heading("Generator", generator.name) + &body(generator.description, &facts));
    }
    for chart in charts::ALL
        .iter()
        .filter(|chart| chart.release.eq_ignore_ascii_case(name))
    {
        found
            .push(heading("Add-on", chart.release) + &body(chart.description, &chart_facts(chart)));
    }
    for code in codes.iter().filter(|c| c.name.eq_ignore_ascii_case(name)) {
        found.push(heading("Finding", code.name) + &wrapped(&describe(code), "  "));
    }
    if !found.is_empty() {
        return Ok(found.join("\n"));
    }

    let mut known: Vec<_> = generators.iter().map(|generator| generator.name).collect();
    known.extend(charts::ALL.iter().map(|chart| chart.release));
    known.extend(codes.iter().map(|code| code.name));
    known.extend(names.iter().flat_map(|full| ends(full)));
    let holding = || {
        let part = name.to_lowercase();
        let holds = |known: &&str| !known.contains('.') && known.to_lowercase().contains(&part);
        let holding: Vec<_> = known.iter().copied().filter(holds).unique().collect();
        Some(format!("did you mean {}?", first_few(holding.iter())?))
    };
    let help = did_you_mean(&bare(name), known.iter().copied()).or_else(holding);
    let help = help.unwrap_or_else(|| {
        "`topopatch explain` lists them all. To explain a rendered object, pass -f. For a setting \
         that has no variable, add an inline patch to the ClusterClass"
            .to_owned()
    });
    bail!("no variable, generator or finding is called {name:?}; {help}")
}

fn variables(manual: &Manual) -> Vec<Named> {
    let of_root = |root: Root| {
        let name = move |path: &[String]| format!("{}.{}", root.name(), bare(&path.join(".")));
        let entries = manual.variables(root).into_iter();
        entries.map(move |entry| (name(&entry.path), entry))
    };
    Root::ALL.into_iter().flat_map(of_root).collect()
}

fn variable(manual: &Manual, name: &str, all: &[Named]) -> String {
    let mut text = heading("Variable", name);
    let own = all
        .iter()
        .filter(|(full, _)| full == name)
        .map(|(_, entry)| entry);
    for entry in own.clone() {
        let facts = [
            format!("Type: {}", kind(entry)),
            format!("Providers: {}", entry.providers),
        ];
        text += &body(&entry.description, &facts);
    }
    let readers = manual.readers(name);
    if name.contains('.') && !readers.is_empty() {
        text += &wrapped(&format!("Generators: {}", code_list(readers)), "  - ");
    }
    let fields = all.iter().filter_map(|(full, entry)| {
        let (_, key) = full
            .rsplit_once('.')
            .filter(|(parent, _)| *parent == name)?;
        let is_usual = entry.providers == "all"
            || own.clone().map(|own| &own.providers).eq([&entry.providers]);
        let some = (!is_usual).then(|| format!("; {}", entry.providers));
        let line = format!(
            "  {key} {DIM}({}{}){DIM:#}\n",
            kind(entry),
            some.unwrap_or_default()
        );
        Some(line + &wrapped(&entry.description, "    "))
    });
    let fields: String = fields.collect();
    [text, fields].join("\n").trim_end().to_owned() + "\n"
}

fn kind(entry: &VariableEntry) -> String {
    let holder = match entry.path.last() {
        Some(key) if key.ends_with("[]") => "list of ",
        Some(key) if key.ends_with(".*") => "map of ",
        _ => "",
    };
    format!("{holder}{}", entry.kind)
}

/// Strips the list indexes from a variable's path, and the prefix that a finding's path has.
fn bare(path: &str) -> String {
    let mut keys: Vec<_> = path
        .split('.')
        .filter_map(|key| key.split('[').next())
        .collect();
    keys.retain(|key| !matches!(*key, "" | "*"));
    let is_root = |key: &&str| Root::is_ours(key);
    keys.drain(..keys.iter().position(is_root).unwrap_or(0));
    if keys.first().is_some_and(is_root) && keys.get(1) == Some(&"value") {
        keys.remove(1);
    }
    if let [first @ POOL_CONFIG, _, ..] = &mut keys[..] {
        *first = Root::Worker.name();
    }
    keys.join(".")
}

/// Returns the suffixes of a path: `a.b.c`, `b.c` and `c`.
fn ends(path: &str) -> impl Iterator<Item = &str> {
    std::iter::successors(Some(path), |path| Some(path.split_once('.')?.1))
}

fn heading(kind: &str, name: &str) -> String {
    format!("{HEADING}{kind} {name}{HEADING:#}\n")
}

fn body(description: &str, facts: &[String]) -> String {
    let facts: String = facts.iter().map(|fact| wrapped(fact, "  - ")).collect();
    wrapped(description, "  ") + &facts
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::finding::Code;
    use crate::engine::generators::Generator;
    use crate::engine::hooks::Extension;
    use crate::engine::registry;
    use crate::engine::rules::Rule;
    use crate::engine::variables::Variable;

    const MOTTO: Variable<String> = Variable::cluster("motto");
    const WRITER: Generator = Generator::new(
        "acme",
        "Writes it.",
        &[MOTTO.definition],
        &[],
        |_, _| Ok(()),
    );
    const CODE: Code = Code::warning("acme", "It is too long.");
    const RULE: Rule = Rule::new(&CODE, |_, _| {});

    #[test]
    fn what_another_crate_adds_has_entries_too() {
        let mut providers = registry::all();
        providers[1].generators.push(&WRITER);
        providers[1].rules.push(&RULE);
        let manual = Manual(&Extension::of(providers).unwrap());
        let text = entries(&manual, "acme").unwrap() + &entries(&manual, "motto").unwrap();
        for part in [
            "Writes it.",
            "Warning. It is too long.",
            "Generators: `acme`",
        ] {
            assert!(text.contains(part), "no {part:?} in {text}");
        }
    }
}

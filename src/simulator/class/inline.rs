//! An inline patch, checked and with its templates parsed.

use serde_json::Value;

use super::{Blueprint, Definitions, lint};
use crate::base::finding::{FieldPath, Place, did_you_mean};
use crate::base::gotemplate::Template;
use crate::simulator::api::{JsonPatch, PatchDefinition, Report, Selector, ValueFrom};
use crate::simulator::codes::UNDEFINED_VARIABLE;

/// What `valueFrom.variable` may name below `builtin`. Templates can reach the rest.
const BUILTINS: &[(&[&str], &[&str])] = &[
    (
        &[
            "cluster",
            "controlPlane",
            "machineDeployment",
            "machinePool",
        ],
        &["", ".name", ".metadata.labels", ".metadata.annotations"],
    ),
    (&["cluster"], &[".namespace", ".uid"]),
    (
        &["cluster.network"],
        &["", ".serviceDomain", ".services", ".pods"],
    ),
    (
        &["cluster.topology"],
        &[
            "",
            ".version",
            ".class",
            ".classNamespace",
            ".classRef.name",
            ".classRef.namespace",
        ],
    ),
    (
        &["controlPlane", "machineDeployment", "machinePool"],
        &[".replicas", ".version"],
    ),
    (
        &["controlPlane"],
        &[".machineTemplate.infrastructureRef.name"],
    ),
    (
        &["machineDeployment", "machinePool"],
        &[
            ".class",
            ".topologyName",
            ".bootstrap.configRef.name",
            ".infrastructureRef.name",
        ],
    ),
];

#[derive(Debug)]
pub struct InlinePatch {
    pub enabled_if: Option<Expression>,
    pub definitions: Vec<(Selector, Vec<Operation>)>,
}

/// A Go template of the class.
#[derive(Debug)]
pub struct Expression {
    pub template: Template,
    pub field: FieldPath,
    /// See [`lint::is_never_true`].
    pub is_never_true: bool,
    source: String,
}

#[derive(Debug)]
pub struct Operation {
    pub op: String,
    pub path: String,
    pub source: Source,
    /// The operation's path in the class.
    pub entry: FieldPath,
    pub place: Place,
}

/// Where an operation's value comes from.
#[derive(Debug)]
pub enum Source {
    Literal(Value),
    Variable(String),
    Template(Expression),
}

impl InlinePatch {
    pub(super) fn new(
        enabled_if: Option<Expression>,
        definitions: Vec<PatchDefinition>,
        entry: &FieldPath,
        blueprints: &[Blueprint],
        variables: &Definitions,
        report: &mut Report,
    ) -> Self {
        let definitions = definitions
            .into_iter()
            .enumerate()
            .map(|(index, definition)| {
                let entry = entry.clone().key("definitions").index(index);
                definition
                    .selector
                    .check(&entry.clone().key("selector"), blueprints, report);
                let operations =
                    definition
                        .json_patches
                        .into_iter()
                        .enumerate()
                        .map(|(index, patch)| {
                            Operation::new(
                                patch,
                                entry.clone().key("jsonPatches").index(index),
                                variables,
                                report,
                            )
                        });
                (definition.selector, operations.collect())
            });
        Self {
            enabled_if,
            definitions: definitions.collect(),
        }
    }

    /// Whether the patch may read the variable `name` for `blueprint`. If that is uncertain, the
    /// answer is yes.
    pub(super) fn may_read(&self, name: &str, blueprint: &Blueprint) -> bool {
        let selected = self.definitions.iter().filter(|(selector, _)| {
            (blueprint.references.iter()).any(|(template, _)| selector.matches(blueprint, template))
        });
        let mut operations = selected.flat_map(|(_, operations)| operations).peekable();
        (operations.peek().is_some()
            && self
                .enabled_if
                .iter()
                .any(|condition| condition.may_read(name)))
            || operations.any(|operation| match &operation.source {
                Source::Literal(_) => false,
                Source::Variable(path) => root_of(path) == name,
                Source::Template(expression) => expression.may_read(name),
            })
    }
}

impl Expression {
    /// A template reads a variable by naming it, or by passing on all its data as `$` or `.`.
    fn may_read(&self, name: &str) -> bool {
        let words: Vec<_> = self.words().collect();
        let moves_dot = words.contains(&"range") || words.contains(&"with");
        words.iter().any(|word| {
            word.split(['.', '"', '`']).any(|part| part == name)
                || *word == "$"
                || (*word == "." && !moves_dot)
        })
    }

    /// The fields of `variables` that the template names, such as `site.racks`, or else the
    /// variables that it may read.
    pub fn reads(&self, variables: &Value) -> Vec<String> {
        let named = self.words().filter_map(|word| {
            let word = word.strip_prefix('$').unwrap_or(word);
            word.strip_prefix('.')
        });
        let named: Vec<_> = named.collect();
        let mut reads = Vec::new();
        for name in variables.as_object().into_iter().flat_map(|all| all.keys()) {
            let before = reads.len();
            let fields = named.iter().filter(|path| root_of(path) == name);
            reads.extend(fields.map(|path| (*path).to_owned()));
            if reads.len() == before && self.may_read(name) {
                reads.push(name.clone());
            }
        }
        reads
    }

    fn words(&self) -> impl Iterator<Item = &str> {
        let actions = self.source.split("{{").skip(1);
        let actions = actions.map(|rest| rest.split_once("}}").map_or(rest, |(action, _)| action));
        let is_separator = |c: char| c.is_whitespace() || "()|".contains(c);
        actions.flat_map(move |action| action.split(is_separator))
    }
}

impl Operation {
    fn new(
        patch: JsonPatch,
        entry: FieldPath,
        variables: &Definitions,
        report: &mut Report,
    ) -> Self {
        let JsonPatch {
            op,
            path,
            value,
            value_from,
        } = patch;
        if let Some(fault) = check_path(&op, &path) {
            report.refuse(entry.clone().key("path"), fault);
        }
        let source = match (value, value_from) {
            _ if op == "remove" => None,
            (Some(value), None) => Some(Source::Literal(value)),
            (None, Some(from)) => source(from, &entry.clone().key("valueFrom"), variables, report),
            _ => {
                report.refuse_field(entry.clone(), "needs either value or valueFrom, not both");
                None
            }
        };
        Self {
            op,
            path,
            source: source.unwrap_or(Source::Literal(Value::Null)),
            place: report.origin.place(entry.clone().key("path")),
            entry,
        }
    }
}

fn check_path(op: &str, path: &str) -> Option<&'static str> {
    let mut indices = path.split('/').filter_map(|step| step.parse::<i64>().ok());
    if !path.starts_with("/spec") {
        Some("path must start with /spec")
    } else if op == "add" {
        let fault = "add can only prepend to a list, with 0, or append to it, with -";
        indices.any(|index| index != 0).then_some(fault)
    } else {
        indices
            .next()
            .map(|_| "only add can use a list index; replace the whole list instead")
    }
}

fn source(
    from: ValueFrom,
    at: &FieldPath,
    variables: &Definitions,
    report: &mut Report,
) -> Option<Source> {
    if from.variable.is_empty() == from.template.is_empty() {
        report.refuse_field(at.clone(), "needs either variable or template, not both");
        return None;
    }
    if from.variable.is_empty() {
        return parse(&from.template, at.clone().key("template"), report).map(Source::Template);
    }
    let (path, field) = (from.variable, at.clone().key("variable"));
    if path.starts_with("builtin.") {
        let known = BUILTINS.iter().flat_map(|(parents, fields)| {
            let below = move |parent| {
                fields
                    .iter()
                    .map(move |field| format!("builtin.{parent}{field}"))
            };
            parents.iter().flat_map(below)
        });
        let known: Vec<String> = known.collect();
        if !known.contains(&path) {
            let message = format!("{path:?} is not a builtin that valueFrom.variable can read");
            let help = did_you_mean(&path, known.iter().map(String::as_str));
            report.advise(&UNDEFINED_VARIABLE, field, message, help);
        }
    } else if !variables.by_name.contains_key(root_of(&path)) {
        let name = root_of(&path);
        let message = format!("the variable {name:?} is not in spec.variables");
        report.advise(&UNDEFINED_VARIABLE, field, message, variables.suggest(name));
    }
    Some(Source::Variable(path))
}

/// The variable at the start of a path such as `a[0].b`.
fn root_of(path: &str) -> &str {
    path.split(['.', '[']).next().unwrap_or(path)
}

/// Parses the template at `field`, if there is one.
pub(super) fn parse(source: &str, field: FieldPath, report: &mut Report) -> Option<Expression> {
    match (!source.is_empty()).then(|| Template::sprig(source))? {
        Ok(template) => Some(Expression {
            is_never_true: lint::is_never_true(&template),
            template,
            field,
            source: source.to_owned(),
        }),
        Err(error) => {
            report.refuse(field, format!("the template does not parse: {error}"));
            None
        }
    }
}

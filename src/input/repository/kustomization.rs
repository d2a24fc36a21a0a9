//! Every file that a kustomization reads, found before kustomize runs.
//!
//! kustomize has no flag that keeps it from fetching, or from leaving the repository for a base. So
//! each reference is checked here first. The files also say where a built field was written.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde_json::Value;

use super::codes::{BUILD_FAILED, NOT_TRUSTED};
use super::tree::{cleaned, relative};
use super::{Context, Trust, folder};
use crate::base::finding::FieldPath;
use crate::base::json::{self, text};
use crate::base::yaml;
use crate::input::files::{File, Ingredient, MAX_TOTAL_BYTES, Manifests, Problem, Scope};

const MAX_FILES: usize = 50_000;
const MAX_DEPTH: usize = 32;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Role {
    /// A file, or a folder with a kustomization.
    Resource,
    File,
    /// `PATH` or `KEY=PATH`.
    KeyedFile,
    /// A file, or its text.
    Patch,
    /// A file or inline text that configures a generator, transformer or validator.
    Plugin,
}

/// The fields of a kustomization that name files, in lower case and in the order that they take effect.
const FIELDS: [(&str, Role); 19] = [
    ("resources.*", Role::Resource),
    ("bases.*", Role::Resource),
    ("crds.*", Role::File),
    ("configurations.*", Role::File),
    ("openapi.path", Role::File),
    ("configmapgenerator.*.files.*", Role::KeyedFile),
    ("configmapgenerator.*.envs.*", Role::File),
    ("configmapgenerator.*.env", Role::File),
    ("secretgenerator.*.files.*", Role::KeyedFile),
    ("secretgenerator.*.envs.*", Role::File),
    ("secretgenerator.*.env", Role::File),
    ("generators.*", Role::Plugin),
    ("components.*", Role::Resource),
    ("patchesstrategicmerge.*", Role::Patch),
    ("patches.*.path", Role::File),
    ("patchesjson6902.*.path", Role::File),
    ("replacements.*.path", Role::File),
    ("transformers.*", Role::Plugin),
    ("validators.*", Role::Plugin),
];
/// The fields that name files in the configuration of a built-in plugin.
const PLUGIN_FIELDS: [(&str, Role); 7] = [
    ("path", Role::File),
    ("paths.*", Role::Patch),
    ("files.*", Role::KeyedFile),
    ("envs.*", Role::File),
    ("env", Role::File),
    ("targetfilepath", Role::File),
    ("replacements.*.path", Role::File),
];

#[derive(Default)]
pub(super) struct Graph {
    /// The input files, each with its real path. Later ones take precedence.
    pub(super) ingredients: Vec<(PathBuf, Ingredient)>,
    pub(super) problems: Vec<Problem>,
    /// Whether a kustomization names a file outside its own folder, as Flux allows.
    pub(super) leaves_folder: bool,
    /// Whether the build reads more than the text of the ingredients: something remote, a plugin,
    /// or a file whose exact bytes a generator takes.
    pub(super) is_partial: bool,
    /// Whether the outermost kustomization is empty.
    pub(super) is_empty: bool,
    /// The folders that are being read, from the outermost.
    open: Vec<PathBuf>,
    bytes: usize,
}

/// The kustomization whose references are being followed.
#[derive(Clone, Copy)]
pub(super) struct Site<'a> {
    pub(super) context: &'a Context<'a>,
    pub(super) folder: &'a Path,
    /// Absent if Flux would generate it.
    pub(super) file: Option<&'a File>,
    /// The folder for a copy of the kustomization. Its references are rewritten to work from there.
    pub(super) copy: Option<&'a Path>,
}

/// The real path, the text and the value of the kustomization in `folder`.
pub(super) fn read(context: &Context, folder: &Path) -> Result<(PathBuf, File, Value), Problem> {
    let tree = context.tree;
    let path = folder::kustomization_in(folder).ok_or_else(|| {
        BUILD_FAILED.about(format!("{} has no kustomization.yaml", tree.name(folder)))
    })?;
    let real = tree.resolve(&path)?;
    let file = File::read_as(&real, &tree.name(&path))?;
    check_line_breaks(&file)?;
    let value = file.first_document()?;
    Ok((real, file, value))
}

/// Refuses unusual line breaks. kustomize ends a comment at these characters too, and would then
/// read fields that were not checked.
fn check_line_breaks(file: &File) -> Result<(), Problem> {
    let Some((at, found)) = file
        .text()
        .match_indices(['\u{85}', '\u{2028}', '\u{2029}'])
        .next()
    else {
        return Ok(());
    };
    let line = file.text()[..at].matches('\n').count() + 1;
    let message = format!(
        "line {line} of {} has the character {}, which only some programs treat as a line break",
        file.name(),
        found.escape_unicode()
    );
    Err(BUILD_FAILED.about(message).help("remove it"))
}

impl Graph {
    pub(super) fn of(context: &Context, folder: &Path) -> Self {
        let mut graph = Self::default();
        if let Err(problem) = graph.add_folder(context, folder, &Scope::default()) {
            graph.problems.push(problem);
        }
        graph
    }

    fn add_folder(
        &mut self,
        context: &Context,
        folder: &Path,
        outer: &Scope,
    ) -> Result<(), Problem> {
        if self.open.iter().any(|open| open == folder) || self.open.len() == MAX_DEPTH {
            let name = context.tree.name(folder);
            return Err(BUILD_FAILED.about(format!(
                "{name} includes itself, or lies more than {MAX_DEPTH} bases deep"
            )));
        }
        let (path, file, mut value) = read(context, folder)?;
        if self.open.is_empty() {
            self.is_empty = is_empty(&value);
        }
        let site = Site {
            context,
            folder,
            file: Some(&file),
            copy: None,
        };
        let scope = self.add_references(site, &mut value, outer);
        self.add_file(path, file, &scope, Value::Null);
        Ok(())
    }

    /// Follows all that `kustomization` names, and returns the scope of its own patches.
    pub(super) fn add_references(
        &mut self,
        site: Site,
        kustomization: &mut Value,
        outer: &Scope,
    ) -> Arc<Scope> {
        let scope = Arc::new(outer.around(kustomization));
        let trust = site.context.trust;
        self.is_partial |= trust.contains(&Trust::Remote) || trust.contains(&Trust::Plugins);
        self.open.push(site.folder.to_owned());
        self.add_fields(site, kustomization, &FIELDS, &scope, None);
        self.open.pop();
        for field in ["helmcharts.*", "helmchartinflationgenerator.*"] {
            for (at, _) in matches(kustomization, field) {
                let refusal =
                    site.refusal(Trust::Plugins, "this kustomization runs Helm as a plugin");
                self.problems
                    .extend(refusal.err().map(|problem| site.place(problem, &at)));
            }
        }
        scope
    }

    pub(super) fn add_file(
        &mut self,
        path: PathBuf,
        file: File,
        scope: &Arc<Scope>,
        target: Value,
    ) {
        self.bytes += file.text().len();
        let ingredient = Ingredient::new(file).within(scope).targeting(target);
        self.ingredients.push((path, ingredient));
    }

    /// Follows the `fields` of `document`. If `document` is not the kustomization itself, `within`
    /// is its place in the kustomization.
    fn add_fields(
        &mut self,
        site: Site,
        document: &mut Value,
        fields: &[(&str, Role)],
        scope: &Arc<Scope>,
        within: Option<&FieldPath>,
    ) {
        for (pattern, role) in fields {
            for (at, target) in matches(document, pattern) {
                let Some(Value::String(reference)) = json::find_mut(document, &at) else {
                    continue;
                };
                if self.is_full() {
                    return;
                }
                let at = within.unwrap_or(&at);
                if let Err(problem) = self.add(site, reference, *role, scope, target, at) {
                    self.problems.push(site.place(problem, at));
                }
            }
        }
    }

    fn is_full(&mut self) -> bool {
        let is_full = self.ingredients.len() + self.problems.len() > MAX_FILES
            || self.bytes > MAX_TOTAL_BYTES;
        if is_full {
            self.bytes = usize::MAX / 2;
            self.problems = vec![BUILD_FAILED.about(format!(
                "a kustomization reads more than {MAX_FILES} files or {} MiB",
                MAX_TOTAL_BYTES >> 20
            ))];
        }
        is_full
    }

    fn add(
        &mut self,
        site: Site,
        reference: &mut String,
        role: Role,
        scope: &Arc<Scope>,
        target: Value,
        at: &FieldPath,
    ) -> Result<(), Problem> {
        let tree = site.context.tree;
        let start = reference
            .find('=')
            .filter(|_| role == Role::KeyedFile)
            .map_or(0, |at| at + 1);
        let written = &reference[start..];
        let path = cleaned(&site.folder.join(written));
        if matches!(role, Role::Patch | Role::Plugin) && is_inline(written) && !path.exists() {
            return match role {
                Role::Plugin => self.add_plugins(
                    site,
                    File::from_reader("an inline plugin", written.as_bytes())?,
                    scope,
                    at,
                ),
                _ => Ok(()),
            };
        }
        if is_remote(written) {
            return site.refusal(Trust::Remote, &format!("{written} would be fetched"));
        }
        if written.is_empty() {
            return Ok(());
        }
        // kustomize hands an absolute path to the system as it is.
        let real = tree.resolve(if written.starts_with('/') {
            Path::new(written)
        } else {
            &path
        })?;
        if let Some(copy) = site.copy {
            // A generated key is the file's own name, which a link's target need not have.
            reference.replace_range(start.., &relative(copy, &path).to_string_lossy());
        }
        if real.is_dir() {
            if role == Role::Plugin {
                site.refusal(
                    Trust::Plugins,
                    "a plugin's configuration comes from another kustomization",
                )?;
            }
            return self.add_folder(site.context, &real, scope);
        }
        self.leaves_folder |= !real.starts_with(site.folder);
        // Reading a file as text drops a byte order mark, which a generator keeps.
        let file = File::read_as(&real, &tree.name(&path));
        let is_exact = |file: &File| fs::read(&real).is_ok_and(|raw| raw == file.text().as_bytes());
        self.is_partial |= role == Role::KeyedFile && !file.as_ref().is_ok_and(is_exact);
        let file = match file {
            // A generator takes files that are not text, too.
            Err(_) if role == Role::KeyedFile => return Ok(()),
            file => file?,
        };
        if role == Role::Plugin {
            self.add_plugins(site, file.clone(), scope, at)?;
        }
        self.add_file(real, file, scope, target);
        Ok(())
    }

    fn add_plugins(
        &mut self,
        site: Site,
        file: File,
        scope: &Arc<Scope>,
        at: &FieldPath,
    ) -> Result<(), Problem> {
        check_line_breaks(&file)?;
        let mut problems = Vec::new();
        let configs = Manifests::parse(vec![file], None, &mut problems).into_objects();
        if !problems.is_empty() {
            site.refusal(Trust::Plugins, "a plugin's configuration cannot be checked")?;
        }
        for mut config in configs {
            let kind = text(&config["kind"]);
            if config["apiVersion"] != "builtin" || kind.starts_with("Helm") {
                site.refusal(Trust::Plugins, &format!("the plugin {kind} would run"))?;
            } else {
                self.add_fields(site, &mut config, &PLUGIN_FIELDS, scope, Some(at));
            }
        }
        Ok(())
    }
}

impl Site<'_> {
    fn refusal(self, needed: Trust, message: &str) -> Result<(), Problem> {
        if self.context.trust.contains(&needed) {
            return Ok(());
        }
        Err(NOT_TRUSTED.about(message).help(needed.help()))
    }

    /// Places a problem at `field`, unless it comes from a base and already has a place.
    fn place(self, problem: Problem, field: &FieldPath) -> Problem {
        match self.file.and_then(|file| file.locate(field)) {
            Some(location) if problem.location.is_none() => problem.at(location),
            _ => problem,
        }
    }
}

/// The fields that `pattern` names, each with the `target` beside it. Go reads a key in any case.
fn matches(document: &Value, pattern: &str) -> Vec<(FieldPath, Value)> {
    let mut found = vec![(FieldPath::default(), document, &Value::Null)];
    for step in pattern.split('.') {
        let mut next = Vec::new();
        for (path, node, _) in found {
            match node {
                Value::Array(items) if step == "*" => next.extend(
                    (items.iter().enumerate())
                        .map(|(at, item)| (path.clone().index(at), item, &Value::Null)),
                ),
                Value::Object(fields) => next.extend(
                    (fields.iter())
                        .filter(|(key, _)| key.to_uppercase().to_lowercase() == step)
                        .map(|(key, field)| (path.clone().key(key), field, &node["target"])),
                ),
                _ => {}
            }
        }
        found = next;
    }
    found
        .into_iter()
        .map(|(path, _, target)| (path, target.clone()))
        .collect()
}

fn is_inline(reference: &str) -> bool {
    yaml::value_from_str(reference).is_ok_and(|value| value.get("kind").is_some())
}

/// Whether kustomize would fetch `reference`. It tries such references as addresses first, even if
/// a folder has that name.
fn is_remote(reference: &str) -> bool {
    let first = reference.split('/').next().unwrap_or_default();
    first.contains([':', '@']) || first.eq_ignore_ascii_case("github.com")
}

/// Whether the kustomization is empty, as it is after its last Cluster is removed. kustomize
/// refuses such a file, but Flux accepts it.
pub(super) fn is_empty(kustomization: &Value) -> bool {
    let mut fields = kustomization.as_object().into_iter().flatten();
    kustomization.is_object()
        && fields.all(|(key, value)| {
            key == "apiVersion" || key == "kind" || value.is_null() || json::is_empty(value)
        })
}

//! Builds a folder with the real kustomize.

use std::fs;
use std::io;
use std::path::Path;

use serde_json::{Value, json};
use tempfile::TempDir;

use super::build::Built;
use super::folder::{self, Form};
use super::kustomization::{self, Graph, Site, is_empty};
use super::outputs::Inputs;
use super::program::{self, Fault};
use super::{Context, Trust};
use crate::base::json::{self, items};
use crate::input::files::{File, MAX_FILE_BYTES, Problem, Scope};

/// Builds a kustomization as written. `graph` lists the files that it reads.
pub(super) fn build(context: &Context, folder: &Path, graph: Graph) -> Built {
    let inputs = Inputs::of(context, folder, &Value::Null, &graph);
    Built::of(graph.ingredients, graph.problems, || {
        let build = || run(context, folder, folder, graph.leaves_folder);
        let output = (!graph.is_empty).then(|| once(context, folder, inputs, build));
        output.into_iter().collect()
    })
}

/// Builds a folder as Flux and Argo CD do, by writing the fields of `edit` into its kustomization.
/// The fields go into a copy of the file. A folder without a kustomization gets one that lists all
/// its manifests.
pub(super) fn build_edited(context: &Context, folder: &Path, edit: &Value) -> Built {
    let has_own = folder::kustomization_in(folder).is_some();
    if has_own && json::is_empty(edit) {
        return build(context, folder, Graph::of(context, folder));
    }
    let mut graph = Graph::default();
    let mut prepare = || {
        let own = has_own
            .then(|| kustomization::read(context, folder))
            .transpose()?;
        let mut kustomization = match &own {
            Some((.., value)) => value.clone(),
            None => generated(context, folder, &mut graph.problems),
        };
        lay_over(&mut kustomization, edit);
        let failure = |error: io::Error| context.failure("kustomize", folder, &error.into());
        let copy = TempDir::new().map_err(failure)?;
        let real = copy.path().canonicalize().map_err(failure)?;
        let site = Site {
            context,
            folder,
            file: own.as_ref().map(|(_, file, _)| file),
            copy: Some(&real),
        };
        let scope = graph.add_references(site, &mut kustomization, &Scope::default());
        if let Some((path, file, _)) = own {
            graph.add_file(path, file, &scope, Value::Null);
        }
        write(copy.path(), &kustomization).map_err(failure)?;
        Ok((!is_empty(&kustomization)).then_some(copy))
    };
    let copy: Result<_, Problem> = prepare();
    let inputs = Inputs::of(context, folder, edit, &graph);
    Built::of(graph.ingredients, graph.problems, || {
        let build = |copy: TempDir| run(context, copy.path(), folder, true);
        let output = copy?.map(|copy| once(context, folder, inputs, || build(copy)));
        output.into_iter().collect()
    })
}

/// Calls `build`, unless the other side has built the same `inputs`.
fn once(
    context: &Context,
    folder: &Path,
    inputs: Option<Inputs>,
    build: impl FnOnce() -> Result<File, Problem>,
) -> Result<File, Problem> {
    let Some((outputs, inputs)) = context.outputs.zip(inputs) else {
        return build();
    };
    if let Some(output) = outputs.get(&inputs) {
        return File::from_reader(&output_name(context, folder), output.text().as_bytes());
    }
    build().inspect(|output| outputs.insert(inputs, output.clone()))
}

fn output_name(context: &Context, folder: &Path) -> String {
    format!("<kustomize build {}>", context.tree.name(folder))
}

/// Applies inline `patches` to the output of the chart in `folder`.
pub(super) fn patch(
    context: &Context,
    folder: &Path,
    output: &File,
    patches: &Value,
) -> Result<File, Problem> {
    let prepare = || {
        let copy = TempDir::new()?;
        fs::write(copy.path().join("chart.yaml"), output.text())?;
        write(
            copy.path(),
            &json!({"resources": ["chart.yaml"], "patches": patches}),
        )?;
        Ok(copy)
    };
    let copy = prepare().map_err(|fault| context.failure("kustomize", folder, &fault))?;
    run(context, copy.path(), folder, false)
}

/// Builds an object from the `fields` that are not empty.
pub(super) fn edit<const N: usize>(fields: [(&str, Value); N]) -> Value {
    let is_set =
        |(_, value): &(&str, Value)| !(value.is_null() || *value == "" || json::is_empty(value));
    fields.into_iter().filter(is_set).collect()
}

/// Each patch with its target, and no field by which kustomize would read a file.
pub(super) fn inline_patches(patches: &Value) -> Value {
    let inline = |patch: &Value| {
        let mut inline = json!({});
        for key in ["patch", "target", "options"] {
            json::set_some(&mut inline, key, patch.get(key).cloned());
        }
        inline
    };
    items(patches).iter().map(inline).collect()
}

fn generated(context: &Context, folder: &Path, problems: &mut Vec<Problem>) -> Value {
    let is_resource = |(path, form): &(std::path::PathBuf, Form)| match form {
        Form::Manifest => {
            let is_yaml = path.extension().is_some_and(|e| e == "yaml" || e == "yml");
            is_yaml && !context.tree.read(path).is_ok_and(|file| file.is_foreign())
        }
        Form::Kustomization => true,
        Form::Chart => false,
    };
    let found = folder::walk(context.tree, folder, problems);
    let paths = found.iter().filter(|entry| is_resource(entry));
    let paths = paths
        .filter_map(|(path, _)| Some(format!("./{}", path.strip_prefix(folder).ok()?.display())));
    json!({"resources": paths.collect::<Value>()})
}

fn lay_over(kustomization: &mut Value, edit: &Value) {
    for (key, value) in edit.as_object().into_iter().flatten() {
        match (json::entry(kustomization, key), value) {
            (Value::Array(own), Value::Array(more)) => own.extend(more.iter().cloned()),
            (own, _) => json_patch::merge(own, value),
        }
    }
}

fn write(folder: &Path, kustomization: &Value) -> io::Result<()> {
    fs::write(folder.join("kustomization.yaml"), kustomization.to_string())
}

/// Builds `actual`, which is `folder` or stands for it.
fn run(
    context: &Context,
    actual: &Path,
    folder: &Path,
    leaves_folder: bool,
) -> Result<File, Problem> {
    let with = |program, verb| {
        let mut command = program::command(program);
        command.arg(verb).arg(actual);
        if leaves_folder {
            command.arg("--load-restrictor=LoadRestrictionsNone");
        }
        if context.trust.contains(&Trust::Plugins) {
            command.args(["--enable-alpha-plugins", "--enable-helm"]);
            command.args((program == "kustomize").then_some("--enable-exec"));
        }
        if context.trust.contains(&Trust::Remote) {
            command.env("GIT_ALLOW_PROTOCOL", "file:git:http:https:ssh");
        }
        program::run(&mut command, MAX_FILE_BYTES as u64)
    };
    let output = match with("kustomize", "build") {
        Err(Fault::Missing) => with("kubectl", "kustomize"),
        output => output,
    };
    let output = output.map_err(|fault| context.failure("kustomize", folder, &fault))?;
    File::from_reader(&output_name(context, folder), output)
}

//! `topopatch explain`.

use std::io::Write;
use std::path::{Component, Path, PathBuf};
use std::process::ExitCode;
use std::sync::Arc;

use anyhow::{Result, bail, ensure};

use super::check::Purpose;
use super::{check, output};
use crate::analysis::explain::manual::Manual;
use crate::analysis::explain::{self, lookup};
use crate::analysis::provenance;
use crate::base::finding::{ObjectId, Severity};
use crate::engine::hooks::Extension;
use crate::input::files::is_manifest;
use crate::input::report::{Format, headline};
use crate::simulator::Random;

/// Say who set each rendered field, or print an entry of the manual
///
/// With -f, prints each object as `git blame` would: every field with the template, patch or
/// generator that wrote it, the variable behind it, the line to edit, and what it overwrote. A
/// FIELD that leads to a single value gets its whole history. Credentials are masked.
///
/// Without -f, describes the variable, generator or finding called NAME, or lists them all.
#[derive(clap::Args)]
#[command(
    override_usage = "topopatch explain -f <PATH>... [OBJECT [FIELD]]\n       topopatch explain [NAME]",
    after_help = "Examples:
  topopatch explain -f class.yaml cluster.yaml md-0 memorySize
  topopatch explain -f class.yaml cluster.yaml KubeadmControlPlane 'extraArgs[profiling]'
  topopatch explain machine-too-small",
    mut_arg("files", |files| files.required(false))
)]
pub(super) struct Args {
    /// A kind, a name, a pool or control-plane, or several joined by /; without -f, the NAME
    object: Option<String>,

    /// A field's path, or any part of it; a list's entry goes by position, name or path
    field: Option<String>,

    #[command(flatten)]
    check: check::Args,
}

pub(super) fn run(mut args: Args, extension: &Arc<Extension>) -> Result<ExitCode> {
    let mut words: Vec<_> = args.object.into_iter().chain(args.field).collect();
    let text = if args.check.paths.is_empty() {
        let manual = Manual(extension);
        match &words[..] {
            [] => lookup::index(&manual),
            [name] => lookup::entries(&manual, name)?,
            _ => bail!("OBJECT and FIELD need the manifests: name them with -f"),
        }
    } else {
        let taken: Vec<_> = args.check.paths.lists().flat_map(trailing_words).collect();
        words.extend(taken.iter().cloned());
        ensure!(
            words.len() <= 2,
            "{words:?} are no files, and more than an OBJECT and a FIELD"
        );
        let (input, extensions, run) =
            args.check
                .run(extension, Purpose::Show, &[], |rendered| rendered)?;
        if let Some(failure) = args.check.report(&run, Format::Text)? {
            if let Some(word) = taken.first() {
                let note = format!("there is no file {word:?}, so it was not read as one");
                output::to_stderr(|to| writeln!(to, "{}", headline(Severity::Notice, &note)));
            }
            return Ok(failure);
        }
        let (object, field) = (words.first().map(|w| &**w), words.get(1).map(|w| &**w));
        // In a fleet, one that is named spares the work on the others.
        let is_named = |id: &ObjectId| {
            let mut parts = object.unwrap_or_default().split('/');
            parts.any(|part| part.eq_ignore_ascii_case(&id.name))
        };
        let rendered = run.clusters.iter().filter(|c| !c.objects.is_empty());
        ensure!(
            rendered.count() > 0,
            "no Cluster of the input renders anything"
        );
        let names_none = !run.clusters.iter().any(|c| is_named(&c.cluster));
        let is_wanted = |id: &ObjectId| names_none || is_named(id);
        let blames = provenance::record(
            input.objects(),
            input.crds(),
            &extensions,
            Random::Alike,
            is_wanted,
        );
        explain::objects(&blames, &input.locator(), object, field)?
    };
    output::to_stdout_styled(|to| to.write_all(text.as_bytes()))?;
    Ok(ExitCode::SUCCESS)
}

/// A flag that takes many paths also takes the OBJECT and FIELD that follow it. They are the last
/// one or two values, from the first on that is no path and does not look like one.
fn trailing_words(paths: &mut Vec<PathBuf>) -> Vec<String> {
    let is_path = |path: &PathBuf| {
        let top = path.components().next();
        let starts_as_one = match top {
            Some(Component::Normal(top)) => Path::new(top).exists(),
            _ => true,
        };
        starts_as_one || is_manifest(path) || path == Path::new("-")
    };
    let mut last = paths.len().saturating_sub(2).max(1)..paths.len();
    let start = last.find(|at| !paths.get(*at).is_some_and(is_path));
    let words = paths.split_off(start.unwrap_or(paths.len())).into_iter();
    words.map(|word| word.to_string_lossy().into()).collect()
}

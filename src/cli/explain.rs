//! `topopatch explain`.

use std::io::Write;
use std::path::{Component, Path, PathBuf};
use std::process::ExitCode;
use std::sync::Arc;

use anyhow::{Result, bail, ensure};
use itertools::Itertools;
use serde_json::Value;

use super::check::Purpose;
use super::{check, live, output};
use crate::analysis::classes::Classes;
use crate::analysis::explain::manual::Manual;
use crate::analysis::explain::{self, lookup};
use crate::analysis::provenance;
use crate::analysis::render::Files;
use crate::base::finding::{ObjectId, Severity};
use crate::capi::Cluster;
use crate::engine::hooks::Extension;
use crate::input::files::{File, Recipe, is_manifest};
use crate::input::report::{Format, headline};
use crate::simulator::Random;

/// Show what set each rendered field, or describe a variable, generator or finding
///
/// With -f, prints each object like `git blame`. Every field shows the template, patch or generator
/// that wrote it, the variable that it came from, the line to edit, and the value that it
/// overwrote. If FIELD matches a single value, prints the whole history of that value. Credentials
/// are masked.
///
/// Without -f, describes the variable, generator or finding called NAME. With no NAME, lists them
/// all.
#[derive(clap::Args)]
#[command(
    override_usage = "topopatch explain -f <PATH>... [OBJECT [FIELD]]\n       topopatch explain --from-cluster [OBJECT [FIELD]]\n       topopatch explain [NAME]",
    after_help = "Examples:
  topopatch explain -f class.yaml cluster.yaml md-0 memorySize
  topopatch explain -f class.yaml cluster.yaml KubeadmControlPlane 'extraArgs[profiling]'
  topopatch explain --from-cluster shop/md-0 memorySize
  topopatch explain machine-too-small",
    mut_arg("files", |files| files.required(false))
)]
pub(super) struct Args {
    /// The object to explain: a kind, a name, a pool or control-plane, or several of these joined
    /// by /. Without -f, this is the NAME
    object: Option<String>,

    /// The path of a field, or any part of the path. Select a list entry by its index, name or path
    field: Option<String>,

    #[command(flatten)]
    check: check::Args,

    /// Explain the Clusters of a management cluster. This writes nothing, and reads no Secret
    #[arg(long, help_heading = live::HEADING)]
    from_cluster: bool,

    #[command(flatten)]
    cluster: live::Args,
}

pub(super) fn run(mut args: Args, extension: &Arc<Extension>) -> Result<ExitCode> {
    let mut words: Vec<_> = args.object.into_iter().chain(args.field).collect();
    let text = if args.check.paths.is_empty() && !args.from_cluster {
        let manual = Manual(extension);
        match &words[..] {
            [] => lookup::index(&manual),
            [name] => lookup::entries(&manual, name)?,
            _ => bail!("to explain an OBJECT and a FIELD, give the manifests with -f"),
        }
    } else {
        let taken: Vec<_> = args.check.paths.lists().flat_map(trailing_words).collect();
        words.extend(taken.iter().cloned());
        ensure!(
            words.len() <= 2,
            "{words:?} are not files, and only an OBJECT and a FIELD may follow the files"
        );
        let (object, field) = (words.first().map(|w| &**w), words.get(1).map(|w| &**w));
        // In a fleet, one that is named spares the work on the others.
        let is_named = |id: &ObjectId| {
            let mut parts = object.unwrap_or_default().split('/');
            parts.any(|part| part.eq_ignore_ascii_case(&id.name))
        };
        let read = || {
            let mut files = args.check.paths.read(&[]);
            if args.from_cluster {
                add_live(&mut files, &args.cluster.read(&[])?, is_named);
            }
            Ok(files)
        };
        let (input, extensions, run) =
            args.check
                .run_on(extension, Purpose::Show, read, |rendered| rendered)?;
        if let Some(failure) = args.check.report(&run, Format::Text)? {
            if let Some(word) = taken.first() {
                let note =
                    format!("there is no file {word:?}, so it was taken as the OBJECT or FIELD");
                output::to_stderr(|to| writeln!(to, "{}", headline(Severity::Notice, &note)));
            }
            return Ok(failure);
        }
        let rendered = run.clusters.iter().filter(|c| !c.objects.is_empty());
        ensure!(
            rendered.count() > 0,
            "no Cluster in the input renders any object"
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

/// Puts the `live` Clusters and their classes before the files. If the user named a Cluster, the
/// other Clusters are left out, so that their errors do not fail the command.
fn add_live(files: &mut Files, live: &[Value], is_named: impl Fn(&ObjectId) -> bool) {
    let all: Vec<_> = live
        .iter()
        .filter(|object| Cluster(object).has_topology())
        .collect();
    let named: Vec<_> = (all.iter().copied())
        .filter(|cluster| is_named(&ObjectId::of(cluster)))
        .collect();
    let clusters = if named.is_empty() { all } else { named };
    let classes = Classes::among(live);
    let used = clusters.iter().filter_map(|cluster| classes.of(cluster));
    let of_kind = |kind| live.iter().filter(move |object| object["kind"] == kind);
    let objects = used
        .flat_map(|class| class.objects.iter().copied())
        .chain(of_kind("ExtensionConfig"));
    let file = |object: &Value| {
        let name = ObjectId::of(object).to_string();
        File::settled(name.clone(), object.to_string()).built_from(Recipe::named(&name))
    };
    let objects = objects
        .chain(clusters.iter().copied())
        .unique_by(|object| ObjectId::of(object));
    files.manifests.splice(..0, objects.map(file));
    files
        .crds
        .splice(..0, of_kind("CustomResourceDefinition").map(file));
}

/// Removes OBJECT and FIELD from `paths`. A flag that takes many paths also consumes these
/// arguments, so they are recognised as the last one or two values that do not exist as paths and
/// do not look like paths.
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

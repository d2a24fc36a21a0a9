//! The flags that say where the two sides are, and the reading of them.

use std::cell::RefCell;
use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use super::Sources;
use super::sources::Side;
use crate::analysis::render::{Substitution, has_error, read_each};
use crate::input::files::{self, File, Problem, Variables};
use crate::input::repository::{self, BAD_REVISION, Checkouts, Contents, Outputs, Range, Reader};

const SIDES: &str = "One side only";

#[derive(Debug, clap::Args)]
pub(crate) struct Paths {
    /// With --git, the files and folders to compare
    #[arg(value_name = "PATH", requires = "git", value_hint = clap::ValueHint::AnyPath)]
    compared: Vec<PathBuf>,

    /// Compare a Git revision with the working tree, or two revisions. Objects that are removed
    /// from the files count as deleted
    #[arg(long, value_name = "REF[..REF]", requires = "compared")]
    #[arg(conflicts_with_all = ["from", "to", "from_cluster"])]
    git: Option<Range>,

    /// The state before the change: manifests, folders, the output of `kubectl get`, or - for
    /// standard input
    #[arg(long, value_name = "PATH", num_args = 1.., value_hint = clap::ValueHint::AnyPath)]
    #[arg(required_unless_present_any = ["from_cluster", "git"], conflicts_with = "from_cluster")]
    from: Vec<PathBuf>,

    /// The state after the change. ClusterClasses and templates that it lacks are taken from the
    /// state before
    #[arg(long, value_name = "PATH", num_args = 1.., value_hint = clap::ValueHint::AnyPath)]
    #[arg(required_unless_present = "git")]
    to: Vec<PathBuf>,

    /// Treat --to and -f as the whole state, so that every object that they lack counts as deleted
    #[arg(long)]
    prune: bool,

    /// Manifests that are the same before and after the change, such as an unchanged ClusterClass
    #[arg(short, long = "filename", value_name = "PATH", num_args = 1..)]
    #[arg(value_hint = clap::ValueHint::AnyPath)]
    files: Vec<PathBuf>,

    #[command(flatten)]
    substitution: Substitution,

    #[command(flatten)]
    building: repository::Options,

    /// The providers' CRDs, which supply the defaults that an API server would add
    #[arg(long, value_name = "PATH", num_args = 1.., value_hint = clap::ValueHint::AnyPath)]
    crds: Vec<PathBuf>,

    /// Like --env-file, but only for the state before the change
    #[arg(long, value_name = "FILE", help_heading = SIDES, conflicts_with = "from_cluster")]
    from_env_file: Vec<PathBuf>,

    /// Like --env-file, but only for the state after the change
    #[arg(long, value_name = "FILE", help_heading = SIDES)]
    to_env_file: Vec<PathBuf>,

    /// Like --values, but only for the state before the change
    #[arg(long, value_name = "FILE", help_heading = SIDES, conflicts_with = "from_cluster")]
    from_values: Vec<PathBuf>,

    /// Like --values, but only for the state after the change
    #[arg(long, value_name = "FILE", help_heading = SIDES)]
    to_values: Vec<PathBuf>,
}

/// The variables and values with which one side is built.
struct Settings {
    variables: Option<Variables>,
    values: Vec<File>,
}

impl Paths {
    pub(crate) fn reads_stdin_twice(&self) -> bool {
        let lists = [&self.from, &self.to, &self.files, &self.crds];
        let reads = |list: &&Vec<PathBuf>| list.iter().any(|path| path.as_os_str() == "-");
        lists.into_iter().filter(reads).count() > 1
    }

    pub(crate) fn read(&self) -> Sources {
        self.read_sides().unwrap_or_else(|problems| {
            Sources::parse(Default::default(), Vec::new(), None, problems)
        })
    }

    fn read_sides(&self) -> Result<Sources, Vec<Problem>> {
        let checkouts = (self.git.as_ref())
            .map(|range| Checkouts::of(range, &self.compared, &self.building.trust));
        let checkouts = checkouts.transpose().map_err(|problem| vec![problem])?;
        let checkouts = checkouts.as_ref();
        let mut problems = Vec::new();
        let settings = self.settings(checkouts, &mut problems);
        let (own, shared) = self.sort(checkouts, &mut problems);
        // Without all of their values, every `${VAR}` would be reported too.
        if !problems.is_empty() {
            return Err(problems);
        }
        let is_whole = self.prune || checkouts.is_some();
        let outputs = Outputs::default();
        let reader = |side: usize| Reader {
            trust: &self.building.trust,
            values: &settings[side].values,
            variables: settings[side].variables.as_ref(),
            checkout: checkouts.map(|checkouts| &checkouts.sides[side]),
            may_be_empty: is_whole,
            earlier: None,
            outputs: checkouts.map(|_| &outputs),
        };
        let read = |reader: Reader, paths: &[PathBuf]| {
            let mut problems = Vec::new();
            (reader.read(paths, &mut problems), problems)
        };
        let earlier = read(reader(0), &own[0]);
        let for_later = Reader {
            earlier: checkouts.map(|_| &earlier.0),
            ..reader(1)
        };
        let later = read(for_later, &own[1]);
        let for_both = Reader {
            checkout: None,
            may_be_empty: false,
            ..reader(1)
        };
        let mut all = [earlier, read(for_both, &shared), later];
        if !all.iter().any(|(_, problems)| has_error(problems)) {
            let values = [
                &self.building.values[..],
                &self.from_values,
                &self.to_values,
            ]
            .concat();
            problems.extend(repository::check_values(
                &values,
                all.iter().map(|(contents, _)| contents),
            ));
        }
        if !(self.from_env_file.is_empty() && self.to_env_file.is_empty()) {
            unshare(all.each_mut().map(|(contents, _)| contents));
        }
        let mut variables = [0, 1, 1]
            .map(|side| settings[side].variables.as_ref())
            .into_iter();
        let sides = all.map(|(contents, problems)| Side {
            contents,
            variables: variables.next().flatten(),
            problems,
        });
        let crds = files::read_all(&self.crds, &mut problems);
        let mut sources = Sources::of(sides, crds, checkouts.is_some(), problems);
        sources.is_whole = is_whole;
        Ok(sources)
    }

    /// Under `--git`, each side reads its own revision of a file.
    fn settings(
        &self,
        checkouts: Option<&Checkouts>,
        problems: &mut Vec<Problem>,
    ) -> [Settings; 2] {
        // A pipe can be read only once.
        let on_disk = RefCell::new(HashMap::new());
        let flags = [
            (0, &self.from_env_file, &self.from_values),
            (1, &self.to_env_file, &self.to_values),
        ];
        let settings = flags.map(|(side, env_files, values)| {
            let read = |path: &Path| {
                let own = checkouts.and_then(|checkouts| checkouts.read(side, path));
                own.unwrap_or_else(|| {
                    on_disk
                        .borrow_mut()
                        .entry(path.to_owned())
                        .or_insert_with(|| File::read(path))
                        .clone()
                })
            };
            Settings {
                variables: self.substitution.variables(env_files, read, problems),
                values: read_each(
                    &[&self.building.values[..], values].concat(),
                    read,
                    problems,
                ),
            }
        });
        let mut seen = HashSet::new();
        problems.retain(|problem| seen.insert(problem.message.clone()));
        settings
    }

    /// The paths of each side, and those of both. Under `--git`, a path of `-f` that the earlier
    /// revision has is compared too, since the change may have edited it.
    fn sort(
        &self,
        checkouts: Option<&Checkouts>,
        problems: &mut Vec<Problem>,
    ) -> ([Vec<PathBuf>; 2], Vec<PathBuf>) {
        let Some(checkouts) = checkouts else {
            return ([self.from.clone(), self.to.clone()], self.files.clone());
        };
        let (tracked, shared): (Vec<_>, _) =
            (self.files.iter().cloned()).partition(|path| checkouts.find(0, path).is_some());
        let absent = self.compared.iter().filter(|path| {
            checkouts
                .find(0, path)
                .or(checkouts.find(1, path))
                .is_none()
        });
        problems.extend(
            absent.map(|path| BAD_REVISION.about(format!("neither side has {}", path.display()))),
        );
        let own = [0, 1].map(|side| {
            (tracked.iter().chain(&self.compared))
                .filter_map(|path| checkouts.find(side, path))
                .collect()
        });
        (own, shared)
    }
}

/// Gives each side its own copy of the shared files that its variables may change.
fn unshare([earlier, shared, later]: [&mut Contents; 3]) {
    let open: Vec<_> = shared
        .files
        .extract_if(.., |file| file.text().contains("${"))
        .collect();
    earlier.files.extend(open.iter().cloned());
    later.files.splice(..0, open);
}

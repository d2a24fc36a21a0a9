//! The manifests of both sides.

use std::path::PathBuf;

use serde_json::Value;

use super::pairs::Pair;
use crate::analysis::render::{self, Substitution};
use crate::input::files::{self, File, Locator, Manifests, Problem, Variables};

/// Where the two sides are.
#[derive(Debug, clap::Args)]
pub(crate) struct Paths {
    /// The state before: manifests, folders, a dump from kubectl, or - for standard input
    #[arg(long, value_name = "PATH", num_args = 1.., value_hint = clap::ValueHint::AnyPath)]
    #[arg(
        required_unless_present = "from_cluster",
        conflicts_with = "from_cluster"
    )]
    from: Vec<PathBuf>,

    /// The state after. The classes and templates that it lacks are those of --from
    #[arg(long, value_name = "PATH", num_args = 1.., value_hint = clap::ValueHint::AnyPath)]
    #[arg(required = true)]
    to: Vec<PathBuf>,

    /// Manifests that both sides share, such as a class that does not change
    #[arg(short, long = "filename", value_name = "PATH", num_args = 1..)]
    #[arg(value_hint = clap::ValueHint::AnyPath)]
    files: Vec<PathBuf>,

    #[command(flatten)]
    substitution: Substitution,

    /// The providers' CRDs, for the defaults that an API server adds
    #[arg(long, value_name = "PATH", num_args = 1.., value_hint = clap::ValueHint::AnyPath)]
    crds: Vec<PathBuf>,
}

pub(crate) struct Sources {
    /// Those of `--from`, of `-f` and of `--to`, in this order.
    manifests: Manifests,
    /// Where those of `-f` start.
    first_shared: usize,
    /// Where those of `--to` start.
    boundary: usize,
    /// What was read from a management cluster.
    fetched: Vec<Value>,
    /// The only namespace that was read from it, if not all were.
    pub(super) namespace: Option<String>,
    pub(super) crds: Vec<Value>,
    pub(super) problems: Vec<Problem>,
}

impl Paths {
    pub(crate) fn reads_stdin_twice(&self) -> bool {
        let lists = [&self.from, &self.to, &self.files, &self.crds];
        let reads = |list: &&Vec<PathBuf>| list.iter().any(|path| path.as_os_str() == "-");
        lists.into_iter().filter(reads).count() > 1
    }

    pub(crate) fn read(&self) -> Sources {
        let mut problems = Vec::new();
        let variables = self.substitution.variables(&mut problems);
        // Without all of their values, every `${VAR}` would be reported too.
        let has_values = problems.is_empty();
        let sides = [&self.from, &self.files, &self.to].map(|paths| {
            let paths = if has_values { &paths[..] } else { &[] };
            files::read_all(paths, &mut problems)
        });
        let crds = files::read_all(&self.crds, &mut problems);
        Sources::parse(sides, crds, variables.as_ref(), problems)
    }
}

impl Sources {
    /// `sides` are the files of the earlier side, of both, and of the later one.
    pub(crate) fn parse(
        sides: [Vec<File>; 3],
        crds: Vec<File>,
        variables: Option<&Variables>,
        mut problems: Vec<Problem>,
    ) -> Self {
        let mut manifests = Manifests::default();
        let [_, first_shared, boundary] = sides.map(|files| {
            let start = manifests.objects().len();
            manifests.extend_with_dumps(files, variables, &mut problems);
            start
        });
        Self {
            manifests,
            first_shared,
            boundary,
            fetched: Vec::new(),
            namespace: None,
            crds: render::parse_crds(crds, &mut problems).into_objects(),
            problems,
        }
    }

    /// The objects of the files, or `None` if some could not be read.
    pub(crate) fn objects(&self) -> Option<&[Value]> {
        (!render::has_error(&self.problems)).then(|| self.manifests.objects())
    }

    pub(crate) fn allow_crd_refusals(&mut self) {
        render::allow::allow_refusals(&mut self.crds);
    }

    /// Makes a management cluster's objects the earlier side. CRDs that were given win over its own.
    pub(crate) fn set_fetched(&mut self, objects: Vec<Value>, namespace: Option<&str>) {
        self.namespace = namespace.map(str::to_owned);
        let is_crd = |object: &Value| object["kind"] == "CustomResourceDefinition";
        let (crds, objects): (Vec<_>, _) = objects.into_iter().partition(is_crd);
        self.crds.splice(..0, crds);
        self.fetched = objects;
    }

    /// Of two objects with one name, the later counts.
    pub(super) fn earlier(&self) -> Vec<&Value> {
        let written = self.manifests.objects().iter().take(self.boundary);
        self.fetched.iter().chain(written).collect()
    }

    /// The objects of `--from` alone, and those of `-f`.
    pub(super) fn own_and_shared(&self) -> [&[Value]; 2] {
        let ranges = [0..self.first_shared, self.first_shared..self.boundary];
        ranges.map(|range| self.manifests.objects().get(range).unwrap_or_default())
    }

    pub(super) fn later(&self) -> &[Value] {
        self.manifests
            .objects()
            .get(self.boundary..)
            .unwrap_or_default()
    }

    /// For the earlier and the later side.
    pub(super) fn locators(&self, pairs: &[Pair]) -> [Locator<'_>; 2] {
        let mut later = Locator::new(&self.manifests);
        for pair in pairs {
            if let Some(position) = pair.position {
                later.assign(pair.id.clone(), self.boundary + position);
            }
        }
        [Locator::of_first(&self.manifests, self.boundary), later]
    }
}

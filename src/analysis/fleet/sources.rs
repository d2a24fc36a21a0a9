//! The manifests of both sides.

use serde_json::Value;

use super::pairs::Pair;
use super::unseen;
use crate::analysis::render;
use crate::input::files::{File, Locator, Manifests, Problem, Variables};
use crate::input::repository::{Contents, Source};

/// What was read for the earlier side, for both, or for the later one.
pub(super) struct Side<'a> {
    pub(super) contents: Contents,
    pub(super) variables: Option<&'a Variables>,
    pub(super) problems: Vec<Problem>,
}

pub(crate) struct Sources {
    /// The manifests of `--from`, `-f` and `--to`, in that order.
    manifests: Manifests,
    /// The index of the first manifest of `-f`.
    first_shared: usize,
    /// The index of the first manifest of `--to`.
    boundary: usize,
    /// What was read from a management cluster.
    fetched: Vec<Value>,
    /// The namespace that was read from the management cluster, or `None` for all namespaces.
    pub(super) namespace: Option<String>,
    /// Whether `--to` and `-f` are the whole state after the change, as with `--prune`.
    pub(super) is_whole: bool,
    /// The sources that Flux and Argo CD objects point to: on the earlier side, on both sides, and
    /// on the later side.
    pub(super) upstream: [Vec<Source>; 3],
    pub(crate) crds: Vec<Value>,
    pub(super) problems: Vec<Problem>,
}

impl Sources {
    /// `sides` are the files of the earlier side, of both, and of the later one.
    pub(crate) fn parse(
        sides: [Vec<File>; 3],
        crds: Vec<File>,
        variables: Option<&Variables>,
        problems: Vec<Problem>,
    ) -> Self {
        let sides = sides.map(|files| Side {
            contents: files.into(),
            variables,
            problems: Vec::new(),
        });
        Self::of(sides, crds, false, problems)
    }

    /// Builds the sources. With `is_history`, errors on the earlier side are tolerated, because
    /// nobody can fix a past revision and the change may be the fix.
    pub(super) fn of(
        sides: [Side; 3],
        crds: Vec<File>,
        mut is_history: bool,
        mut problems: Vec<Problem>,
    ) -> Self {
        let mut manifests = Manifests::default();
        let [(_, earlier), (first_shared, shared), (boundary, later)] = sides.map(|mut side| {
            let start = manifests.objects().len();
            manifests.extend_with_dumps(side.contents.files, side.variables, &mut side.problems);
            if std::mem::take(&mut is_history) {
                side.problems = side
                    .problems
                    .into_iter()
                    .filter_map(unseen::in_history)
                    .collect();
            }
            problems.append(&mut side.problems);
            (start, side.contents.sources)
        });
        Self {
            manifests,
            first_shared,
            boundary,
            fetched: Vec::new(),
            namespace: None,
            is_whole: false,
            upstream: [earlier, shared, later],
            crds: render::parse_crds(crds, &mut problems).into_objects(),
            problems,
        }
    }

    pub(super) fn is_live(&self) -> bool {
        !self.fetched.is_empty()
    }

    /// Whether a Cluster that only a file of the earlier side has is deleted.
    pub(super) fn lists_all(&self) -> bool {
        self.is_whole || self.later().iter().any(crate::capi::is_cluster)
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

    /// Returns the objects of the earlier side. If two have the same name, the last one wins.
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

    /// Returns the locators of the earlier and the later side.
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

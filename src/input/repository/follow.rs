//! Builds the units, and whatever their Flux and Argo CD objects point to.
//!
//! A build can produce more such objects (pointers), or values that another build needs, so
//! building repeats until nothing changes. A unit that is included in a pointer's build is not read
//! again separately.

use std::cell::OnceCell;
use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use itertools::Itertools;
use rayon::prelude::*;
use serde_json::json;

use super::build::{Built, Plan};
use super::codes::BUILD_FAILED;
use super::folder::Form;
use super::pointer::{self, Found, Known, Resolved, Stop};
use super::unit::Unit;
use super::{Contents, Context, Reader, Source};
use crate::base::finding::Severity;
use crate::input::files::{File, Locator, Manifests, Problem};

const MAX_ROUNDS: usize = 32;
const MAX_BUILDS: usize = 10_000;

#[derive(Default)]
struct State {
    /// Each build with its objects, as far as a pointer may need them.
    builds: HashMap<Plan, (Built, Manifests)>,
    /// The objects of each unit that a pointer may need, by the unit's index.
    parsed: HashMap<usize, Manifests>,
    /// What the pointers of the last round asked for.
    plans: Vec<Plan>,
    /// The value files that those pointers named.
    values: Vec<PathBuf>,
    remotes: OnceCell<Vec<String>>,
}

pub(super) fn all(
    reader: &Reader,
    context: &Context,
    mut units: Vec<Unit>,
    contents: &mut Contents,
    problems: &mut Vec<Problem>,
) {
    let (mut state, mut retired, values) = (State::default(), HashSet::new(), reader.values);
    // At first only the units that show pointers are built, since those may stand for the others.
    let mut builds_all = false;
    for _ in 0..MAX_ROUNDS {
        let taken_in = state.taken_in();
        let is_root: Vec<_> = units
            .iter()
            .map(|unit| !taken_in.contains(&unit.key) && !retired.contains(&unit.key))
            .collect();
        let roots = units.par_iter_mut().zip(&is_root);
        let wanted = roots.filter(|(unit, is_root)| **is_root && (builds_all || unit.has_pointers));
        wanted.for_each(|(unit, _)| unit.build(context, values));
        let roots: Vec<_> = (units.iter().enumerate())
            .filter(|(at, _)| is_root[*at])
            .collect();
        let files = roots
            .iter()
            .filter_map(|(_, unit)| unit.built.as_ref())
            .flat_map(|built| &built.files);
        if files.into_iter().any(|file| pointer::is_in(file.text())) || !state.plans.is_empty() {
            state.parse(&roots);
        }

        let homes = state.homes(&roots);
        let known = Known {
            context,
            objects: homes.iter().flat_map(objects).collect(),
            remotes: &state.remotes,
        };
        let resolved = known.resolve();
        let plans: Vec<_> = resolved
            .iter()
            .flat_map(|one| &one.plans)
            .unique()
            .cloned()
            .collect();
        let named: Vec<_> = (resolved.iter().flat_map(|one| &one.values))
            .map(|(path, _)| path.clone())
            .collect();
        let is_settled = plans.len() == state.plans.len() && {
            let earlier: HashSet<_> = state.plans.iter().collect();
            plans.iter().all(|plan| earlier.contains(plan))
        };
        if is_settled && builds_all {
            let was_part = |unit: &Unit| {
                reader.earlier.is_some_and(|earlier| {
                    earlier.parts.contains(&context.tree.plain_name(&unit.key))
                })
            };
            let left: Vec<_> = roots.iter().filter(|(_, unit)| was_part(unit)).collect();
            // After an error, a unit may only seem to be left over.
            if !left.is_empty() && !state.has_failed(&resolved) {
                retired.extend(left.into_iter().map(|(_, unit)| unit.key.clone()));
                continue;
            }
            contents
                .sources
                .extend(state.sources(context, &resolved, &roots));
            let followed = state.finish(&resolved, problems);
            drop(resolved);
            drop(known);
            drop(homes);
            for (unit, is_root) in units.into_iter().zip(is_root) {
                if is_root {
                    add_unit(context, unit, values, contents, problems);
                } else {
                    contents.parts.insert(context.tree.plain_name(&unit.key));
                }
            }
            return contents.files.extend(followed);
        }
        builds_all |= is_settled;
        (state.plans, state.values) = (plans, named);
        if state.builds.len() + state.plans.len() > 2 * MAX_BUILDS {
            break;
        }
        state.build(context);
    }
    problems.push(BUILD_FAILED.about(format!(
        "the objects of Flux or Argo CD point to each other in a cycle, or to more than \
         {MAX_BUILDS} builds"
    )));
}

fn add_unit(
    context: &Context,
    unit: Unit,
    values: &[File],
    contents: &mut Contents,
    problems: &mut Vec<Problem>,
) {
    contents.has_chart |= unit.form == Form::Chart;
    if let Some(source) = unit.as_source(context, values) {
        contents.sources.push(source);
    } else if let Some(built) = unit.built {
        contents.files.extend(built.files);
        problems.extend(built.problems);
    }
}

fn objects<'a>(
    (home, manifests, locator): &'a (&Path, &Manifests, Locator),
) -> impl Iterator<Item = Found<'a>> {
    manifests.objects().iter().map(move |object| Found {
        object,
        home,
        locator,
    })
}

/// The objects of those `files` that a pointer may be in, or may refer to.
fn parsed(files: Vec<File>) -> Manifests {
    let matters = |file: &File| {
        let text = file.text();
        pointer::is_in(text) || text.contains("ConfigMap") || text.contains("Secret")
    };
    Manifests::parse(
        files.into_iter().filter(matters).collect(),
        None,
        &mut Vec::new(),
    )
}

impl State {
    /// Returns the files that the pointers' builds include. A build that gave only errors includes
    /// none, because its own pointer would otherwise be dropped.
    fn taken_in(&self) -> HashSet<&PathBuf> {
        let builds = self.plans.iter().filter_map(|plan| self.builds.get(plan));
        let whole =
            builds.filter(|(built, _)| !built.files.is_empty() || built.problems.is_empty());
        whole
            .flat_map(|(built, _)| &built.read)
            .chain(&self.values)
            .collect()
    }

    fn parse(&mut self, roots: &[(usize, &Unit)]) {
        let new = roots.iter().filter(|(at, _)| !self.parsed.contains_key(at));
        let new: Vec<_> = new
            .filter_map(|(at, unit)| Some((*at, &unit.built.as_ref()?.files)))
            .collect();
        self.parsed.par_extend(
            new.into_par_iter()
                .map(|(at, files)| (at, parsed(files.clone()))),
        );
    }

    fn build(&mut self, context: &Context) {
        let new: Vec<_> = self
            .plans
            .iter()
            .filter(|plan| !self.builds.contains_key(plan))
            .collect();
        self.builds.par_extend(new.into_par_iter().map(|plan| {
            let built = plan.build(context);
            let manifests = parsed(built.traced(&built.recipe));
            (plan.clone(), (built, manifests))
        }));
    }

    fn homes<'a>(
        &'a self,
        roots: &[(usize, &'a Unit)],
    ) -> Vec<(&'a Path, &'a Manifests, Locator<'a>)> {
        let of_units = (roots.iter())
            .filter_map(|(at, unit)| Some((unit.path.as_path(), self.parsed.get(at)?)));
        let of_plans = (self.plans.iter())
            .filter_map(|plan| Some((plan.folder.as_path(), &self.builds.get(plan)?.1)));
        let all = of_units.chain(of_plans);
        all.map(|(home, manifests)| (home, manifests, Locator::new(manifests)))
            .collect()
    }

    fn has_failed(&self, resolved: &[Resolved]) -> bool {
        let mut stops = resolved.iter().flat_map(|one| &one.stops);
        let builds = self.plans.iter().filter_map(|plan| self.builds.get(plan));
        let mut problems = builds.flat_map(|(built, _)| &built.problems);
        stops.any(|stop| matches!(stop, Stop::Fault(_)))
            || problems.any(|problem| problem.code.severity == Severity::Error)
    }

    fn sources(
        &self,
        context: &Context,
        resolved: &[Resolved],
        roots: &[(usize, &Unit)],
    ) -> Vec<Source> {
        let mut all = Vec::new();
        for one in resolved {
            let mut sources = one.sources();
            // A generator may read any file that is no manifest.
            if let Some(source) = sources
                .first_mut()
                .filter(|_| one.pointer.object["kind"] == "ApplicationSet")
            {
                let files = roots
                    .iter()
                    .filter_map(|(_, unit)| unit.built.as_ref())
                    .flat_map(|built| &built.files);
                let texts: Vec<_> = files
                    .filter(|file| file.is_foreign())
                    .map(File::text)
                    .collect();
                source.state = json!([source.state, texts]);
            }
            all.extend(sources);
        }
        let users = resolved
            .iter()
            .flat_map(|one| one.plans.iter().map(move |plan| (plan, one)))
            .into_group_map();
        for (plan, users) in self
            .plans
            .iter()
            .filter_map(|plan| users.get_key_value(plan))
        {
            let mut files = self
                .builds
                .get(*plan)
                .into_iter()
                .flat_map(|(built, _)| &built.files);
            if users.len() > 1 && files.any(|file| file.text().contains(r#""topology":"#)) {
                all.extend(
                    users
                        .iter()
                        .filter_map(|one| one.sources().pop())
                        .take(1)
                        .map(|source| Source {
                            name: format!("the folder {}", context.tree.plain_name(&plan.folder)),
                            gap: Some(
                                "several objects apply it, but its Clusters are counted only once"
                                    .to_owned(),
                            ),
                            state: users.len().into(),
                            ..source
                        }),
                );
            }
        }
        all
    }

    /// Adds the pointers' problems, and returns their files.
    fn finish(&self, resolved: &[Resolved], problems: &mut Vec<Problem>) -> Vec<File> {
        let (mut files, mut done) = (Vec::new(), HashSet::new());
        for one in resolved {
            let mut found: Vec<_> = (one.stops.iter())
                .filter_map(|stop| match stop {
                    Stop::Fault(problem) => Some(problem),
                    Stop::Gap(_) => None,
                })
                .collect();
            let plans = one.plans.iter().filter(|plan| done.insert(*plan));
            for (built, _) in plans.filter_map(|plan| self.builds.get(plan)) {
                files.extend(built.traced(&one.complete(&built.recipe)));
                found.extend(&built.problems);
            }
            problems.extend(found.into_iter().map(|problem| one.placed(problem.clone())));
        }
        files
    }
}

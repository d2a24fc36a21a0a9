//! The pipeline behind `diff`, which turns two sets of manifests into the verdicts for a fleet.
//!
//! Classes are prepared for a batch of Clusters at a time. Each Cluster is then rendered, compared
//! and dropped, so that memory does not grow with the size of the rendered fleet.

mod applied;
mod batch;
mod causes;
mod doubles;
mod outside;
mod pairs;
mod paths;
mod pins;
mod reach;
mod snapshot;
mod sources;
mod surroundings;
mod unseen;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use serde_json::Value;

use crate::analysis::classes::Classes;
use crate::analysis::diff::{Fleet, live, signature};
use crate::analysis::render::{NOTHING_TO_CHECK, Registered, has_error, misspelt, report};
use crate::base::finding::{Code, Finding, ObjectId};
use crate::clients::extension::Remote;
use crate::engine::hooks::Extension;
use crate::engine::rules::change::Neighbours;
use crate::input::files::Problem;
use crate::input::report::Report;
use crate::input::repository::{SOURCE_CHANGED, SOURCE_NOT_FOLLOWED};
pub(crate) use causes::causes;
use pairs::Pair;
pub(crate) use paths::Paths;
pub(crate) use pins::{Pinned, pins};
use reach::Reach;
pub(crate) use snapshot::{secrets, snapshot};
pub(crate) use sources::Sources;

/// Enough Clusters to keep every core busy, and to spread the cost of preparing their class.
const BATCH: usize = 512;

/// Every code of this module, for the manual.
pub(crate) const CODES: &[&Code] = &[
    &reach::CLASS_NOT_USED,
    &pairs::AMBIGUOUS_CLUSTER,
    &pairs::NAMESPACE_ADDED,
    &doubles::NOT_SHARED,
    &outside::NOT_COMPARED,
    &unseen::ONLY_BEFORE,
    &unseen::SECRET_CHANGED,
];

pub(crate) struct Preview {
    /// `None` if the input could not be read, or holds nothing to compare.
    pub(crate) fleet: Option<Fleet>,
    /// The errors of the later side, and the warnings that are new on the later side.
    pub(crate) report: Report,
}

/// One side's classes, and the extensions that they call.
struct Environment<'a> {
    classes: Classes<'a>,
    extensions: Registered,
    neighbours: Neighbours,
}

/// The context that the comparisons of all Clusters share.
struct Comparison<'a> {
    /// The earlier and the later side.
    environments: [Environment<'a>; 2],
    live: live::Index<'a>,
    crds: &'a [Value],
}

/// Findings, each with the Cluster that was being rendered, if one was.
type Findings = BTreeSet<(Option<ObjectId>, Finding)>;

pub(crate) fn run(
    sources: &Sources,
    extension: &Arc<Extension>,
    remotes: [BTreeMap<String, Remote>; 2],
) -> Preview {
    let mut problems = sources.problems.clone();
    let (earlier, later) = (sources.earlier(), sources.later());
    let is_readable = !has_error(&problems);
    let [own, shared] = sources.own_and_shared();
    let pairs = pairs::of(sources, &mut problems);
    problems.extend(unseen::sources(sources));
    let is_read_in_part = |p: &&Problem| [&SOURCE_CHANGED, &SOURCE_NOT_FOLLOWED].contains(&p.code);
    let not_followed = problems.iter().filter(is_read_in_part).count();
    let lacks_later = later.is_empty() && !sources.is_whole;
    let given = earlier.iter().copied().chain(later);
    let typos: Vec<_> = given.filter_map(misspelt).collect();
    if is_readable && typos.is_empty() && (lacks_later || pairs.is_empty()) {
        let (message, help) = if lacks_later {
            (
                "--to holds no object",
                "give it a Cluster, a ClusterClass or a template",
            )
        } else if sources.is_whole {
            (
                "neither side holds a Cluster",
                "check that the paths lead to your Clusters",
            )
        } else {
            (
                "neither side holds a Cluster",
                "give the Clusters with --from or -f",
            )
        };
        problems.push(NOTHING_TO_CHECK.about(message).help(help));
    }
    let locators = sources.locators(&pairs);
    let hidden = doubles::not_shared(own, shared);
    problems.extend(hidden.iter().map(|found| locators[0].place(found, None)));
    let mut findings: Findings = typos.into_iter().map(|typo| (None, typo)).collect();
    let is_sound = findings.is_empty() && !has_error(&problems);

    let fleet = is_sound.then(|| {
        let comparison = Comparison::new(sources, &pairs, extension, remotes);
        findings.extend(
            reach::unused(&comparison, later, &pairs)
                .into_iter()
                .chain(doubles::within(later))
                .map(|found| (None, found)),
        );
        let mut outside = outside::compare(sources, &pairs, &locators);
        let mut fleet = Fleet::default();
        outside.not_compared.extend(unseen::secrets(sources));
        fleet.not_compared = outside.not_compared.len();
        fleet.not_followed = not_followed;
        problems.extend(unseen::only_before(sources, &pairs));
        findings.extend(outside.not_compared.into_iter().map(|found| (None, found)));
        let reach = Reach::of(&comparison, sources);
        let is_touched = |pair: &&Pair| reach.touches(pair) || outside.parts.contains_key(&pair.id);
        let touched: Vec<_> = pairs.iter().filter(is_touched).collect();
        fleet.untouched = pairs.len() - touched.len();
        for pairs in touched.chunks(BATCH) {
            batch::compare(
                &comparison,
                pairs,
                &locators,
                &mut outside.parts,
                &mut fleet,
                &mut findings,
            );
        }
        for (id, parts) in outside.parts {
            let signature = signature(&id, &parts);
            fleet.add(id, parts, signature);
        }
        fleet
    });
    let findings = findings.iter().map(|(id, finding)| (id.as_ref(), finding));
    let report = report(problems, findings, &locators[1]);
    Preview { fleet, report }
}

impl<'a> Comparison<'a> {
    fn new(
        sources: &'a Sources,
        pairs: &[Pair],
        extension: &Arc<Extension>,
        [old_remotes, new_remotes]: [BTreeMap<String, Remote>; 2],
    ) -> Self {
        let (earlier, later) = (sources.earlier(), sources.later());
        let shared: Vec<_> = sources.own_and_shared()[1].iter().collect();
        let staying = [&earlier, if sources.is_whole { &shared } else { &earlier }];
        let environment = |side: usize, later: &'a [Value], remotes, surroundings: Vec<Value>| {
            let clusters = pairs
                .iter()
                .filter_map(|pair| pair.clusters[side].as_deref());
            Environment {
                neighbours: Neighbours::among(clusters.clone().chain(&surroundings)),
                classes: Classes::new(staying[side], later, clusters),
                extensions: Registered::new(Arc::clone(extension), remotes, &surroundings),
            }
        };
        let [old_surroundings, new_surroundings] = surroundings::of(sources);
        Self {
            environments: [
                environment(0, &[], old_remotes, old_surroundings),
                environment(1, later, new_remotes, new_surroundings),
            ],
            live: live::Index::new(earlier.iter().copied()),
            crds: &sources.crds,
        }
    }
}

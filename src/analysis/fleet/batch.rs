//! Renders both sides of some Clusters, and compares them.

use std::collections::{BTreeMap, BTreeSet};

use rayon::prelude::*;
use serde_json::Value;

use super::pairs::Pair;
use super::{Comparison, Findings, causes};
use crate::analysis::classes::identity;
use crate::analysis::diff::{self, Fleet, Part};
use crate::analysis::judge::{ClusterState, Judgement, judge};
use crate::analysis::render::CAREN_HANDLERS;
use crate::analysis::rollout::approval;
use crate::base::finding::{Finding, ObjectId};
use crate::input::files::Locator;
use crate::simulator::{Prepared, Random, Rendered};

/// One side of a batch.
pub(super) struct PreparedSide<'a> {
    /// The classes and their templates.
    pub(super) context: Vec<&'a Value>,
    prepared: Prepared<'a>,
}

/// The result for one Cluster, which is kept after its objects are dropped.
struct Judged {
    parts: Vec<Part>,
    signature: u64,
    findings: Vec<Finding>,
    /// The findings about the Cluster's class, for each side.
    shared: [Vec<Finding>; 2],
}

pub(super) fn compare(
    comparison: &Comparison,
    pairs: &[&Pair],
    locators: &[Locator; 2],
    outside: &mut BTreeMap<ObjectId, Vec<Part>>,
    fleet: &mut Fleet,
    findings: &mut Findings,
) {
    let prepared_sides: [PreparedSide; 2] = rayon::join(
        || prepare(comparison, pairs, 0),
        || prepare(comparison, pairs, 1),
    )
    .into();
    let judged = |pair: &&Pair| render_and_judge(comparison, pair, &prepared_sides);
    let judged: Vec<_> = pairs.par_iter().map(judged).collect();

    let [old, new] = [0, 1].map(|side| -> BTreeSet<_> {
        let shared = judged.iter().flat_map(|one| &one.shared[side]);
        shared
            .chain(&prepared_sides[side].prepared.findings)
            .collect()
    });
    let is_news = |f: &&Finding| f.is_error() || *f.code == CAREN_HANDLERS || !old.contains(f);
    findings.extend(new.into_iter().filter(is_news).map(|f| (None, f.clone())));
    let mut firsts = BTreeMap::new();
    for (pair, mut one) in pairs.iter().copied().zip(judged) {
        if let Some(parts) = outside.remove(&pair.id) {
            one.parts.extend(parts);
            one.signature = diff::signature(&pair.id, &one.parts);
        }
        findings.extend(one.findings.into_iter().map(|f| (Some(pair.id.clone()), f)));
        let position = fleet.add(pair.id.clone(), one.parts, one.signature);
        firsts.extend(position.map(|position| (&pair.id, (pair, position))));
    }
    causes::add(comparison, &prepared_sides, locators, &firsts, fleet);
}

pub(super) fn prepare<'a>(
    comparison: &'a Comparison,
    pairs: &'a [&Pair],
    side: usize,
) -> PreparedSide<'a> {
    let environment = &comparison.environments[side];
    let clusters = || {
        pairs
            .iter()
            .filter_map(|pair| pair.clusters[side].as_deref())
    };
    let classes = clusters().filter_map(|cluster| environment.classes.of(cluster));
    let classes: BTreeMap<_, _> = classes
        .map(|class| (class.object.map(identity), class))
        .collect();
    let context = classes.values().flat_map(|class| &class.objects);
    let context: BTreeMap<_, _> = context.map(|object| (identity(object), *object)).collect();
    let context: Vec<_> = context.into_values().collect();

    let input = context.iter().copied().chain(clusters());
    let prepared =
        Prepared::new(input, comparison.crds, &environment.extensions).naming(Random::Distinct);
    PreparedSide { context, prepared }
}

fn render_and_judge(
    comparison: &Comparison,
    pair: &Pair,
    prepared_sides: &[PreparedSide; 2],
) -> Judged {
    let ((parts, findings), shared) = with_states(comparison, pair, prepared_sides, |old, new| {
        let Judgement {
            parts,
            added: mut findings,
            known,
        } = judge(old, new);
        findings.extend(known.into_iter().filter(Finding::is_error));
        if let Some((old, new)) = old.zip(new) {
            findings.extend(approval::check(old, new, &parts));
            findings.extend(approval::check_order(old, new));
        }
        (parts, findings)
    });
    Judged {
        signature: diff::signature(&pair.id, &parts),
        parts,
        findings,
        shared,
    }
}

/// Renders both states of a Cluster for `judge`. Also returns each state's findings about its
/// class.
pub(super) fn with_states<T>(
    comparison: &Comparison,
    pair: &Pair,
    prepared_sides: &[PreparedSide; 2],
    judge: impl FnOnce(Option<&ClusterState>, Option<&ClusterState>) -> T,
) -> (T, [Vec<Finding>; 2]) {
    let mut shared = [Vec::new(), Vec::new()];
    let mut render = |side: usize, earlier: Option<&Rendered>| {
        let mut rendered;
        (rendered, shared[side]) = prepared_sides[side].prepared.render(&pair.id, earlier)?;
        comparison.environments[side]
            .extensions
            .add_made(&mut rendered);
        Some(rendered)
    };
    let earlier = render(0, None);
    let later = render(1, earlier.as_ref());
    let rendered = [earlier, later];
    let old = pair.clusters[0].as_deref();
    let live = old.map(|old| comparison.live.of(old)).unwrap_or_default();
    let [old, new] = [0, 1].map(|side| {
        let (cluster, environment) = (
            pair.clusters[side].as_deref()?,
            &comparison.environments[side],
        );
        Some(ClusterState {
            cluster,
            class: environment.classes.of(cluster),
            rendered: rendered[side].as_ref()?,
            extensions: &environment.extensions,
            general_findings: &prepared_sides[side].prepared.findings,
            live: [&live[..], &[]][side],
            neighbours: Some(&environment.neighbours),
            prepared: Some(&prepared_sides[side].prepared),
        })
    });
    (judge(old.as_ref(), new.as_ref()), shared)
}

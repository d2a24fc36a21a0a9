//! Renders both sides of some Clusters, and compares them.

use std::collections::{BTreeMap, BTreeSet};

use rayon::prelude::*;
use serde_json::Value;

use super::classes::{Class, identity};
use super::pairs::Pair;
use super::{Comparison, Findings, causes};
use crate::analysis::diff::{self, Fleet, Part, Side, Trust};
use crate::analysis::render::CAREN_HANDLERS;
use crate::base::finding::{Finding, ObjectId};
use crate::capi::{Cluster, Object};
use crate::input::files::Locator;
use crate::input::report::field_of;
use crate::simulator::{Prepared, Rendered};

const FROM_CAREN: &str = "the class names CAREN's handlers, and only live objects show what those \
    made; give a dump with the Cluster's objects, or --from-cluster";

/// One side of a batch.
pub(super) struct PreparedSide<'a> {
    /// The classes and their templates.
    pub(super) context: Vec<&'a Value>,
    prepared: Prepared<'a>,
}

/// What is kept of one Cluster once its objects are dropped.
struct Judged {
    parts: Vec<Part>,
    signature: u64,
    findings: Vec<Finding>,
    /// For each side, what it showed about its class.
    shared: [Vec<Finding>; 2],
}

pub(super) fn compare(
    comparison: &Comparison,
    pairs: &[Pair],
    locators: &[Locator; 2],
    fleet: &mut Fleet,
    findings: &mut Findings,
) {
    let prepared_sides: [PreparedSide; 2] = rayon::join(
        || prepare(comparison, pairs, 0),
        || prepare(comparison, pairs, 1),
    )
    .into();
    let judge = |pair| render_and_judge(comparison, pair, &prepared_sides);
    let judged: Vec<_> = pairs.par_iter().map(judge).collect();

    let [old, new] = [0, 1].map(|side| -> BTreeSet<_> {
        let shared = judged.iter().flat_map(|one| &one.shared[side]);
        shared
            .chain(&prepared_sides[side].prepared.findings)
            .collect()
    });
    let is_news = |f: &&Finding| f.is_error() || *f.code == CAREN_HANDLERS || !old.contains(f);
    findings.extend(new.into_iter().filter(is_news).map(|f| (None, f.clone())));
    let mut firsts = BTreeMap::new();
    for (pair, one) in pairs.iter().zip(judged) {
        findings.extend(one.findings.into_iter().map(|f| (Some(pair.id.clone()), f)));
        let position = fleet.add(pair.id.clone(), one.parts, one.signature);
        firsts.extend(position.map(|position| (&pair.id, (pair, position))));
    }
    causes::add(comparison, &prepared_sides, locators, &firsts, fleet);
}

fn prepare<'a>(comparison: &'a Comparison, pairs: &'a [Pair], side: usize) -> PreparedSide<'a> {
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
    let prepared = Prepared::new(input, comparison.crds, &environment.extensions);
    PreparedSide { context, prepared }
}

fn render_and_judge(
    comparison: &Comparison,
    pair: &Pair,
    prepared_sides: &[PreparedSide; 2],
) -> Judged {
    let mut shared = [Vec::new(), Vec::new()];
    let rendered = [0, 1].map(|side| {
        let mut rendered;
        (rendered, shared[side]) = prepared_sides[side].prepared.render(&pair.id)?;
        comparison.environments[side]
            .extensions
            .add_made(&mut rendered);
        Some(rendered)
    });
    let (parts, findings) = judge(comparison, pair, prepared_sides, &rendered);
    Judged {
        signature: diff::signature(&pair.id, &parts),
        parts,
        findings,
        shared,
    }
}

/// The verdicts on one Cluster, and the findings to show for it.
fn judge(
    comparison: &Comparison,
    pair: &Pair,
    prepared_sides: &[PreparedSide; 2],
    rendered: &[Option<Rendered>; 2],
) -> (Vec<Part>, Vec<Finding>) {
    let clusters = pair.clusters.each_ref().map(Option::as_deref);
    let classes = [0, 1].map(|side| comparison.environments[side].classes.of(clusters[side]?));
    let errors = [0, 1].map(|side| {
        let failed = rendered[side].as_ref().filter(|r| r.objects.is_empty())?;
        Some(prepared_sides[side].errors(failed, classes[side]))
    });
    let known: BTreeSet<_> = rendered[0].iter().flat_map(|old| &old.findings).collect();
    let findings = rendered[1].iter().flat_map(|new| &new.findings);
    let findings = findings.filter(|finding| finding.is_error() || !known.contains(finding));
    let mut findings: Vec<_> = findings.cloned().collect();
    let [old_errors, new_errors] = errors;
    let had_topology = clusters[0].is_some_and(|old| Cluster(&old).has_topology());
    match new_errors {
        Some(errors) if !errors.is_empty() => return (diff::invalid(errors), findings),
        Some(_) if had_topology => {
            let reason = "spec.topology cannot be removed from a Cluster".to_owned();
            return (diff::invalid(vec![reason]), findings);
        }
        Some(_) => return (Vec::new(), findings),
        None => {}
    }

    let unrendered = old_errors.map(|errors| {
        let cause = errors.first().map_or("it has no topology", String::as_str);
        format!("the Cluster as it was cannot be rendered: {cause}")
    });
    let live = clusters[0]
        .map(|old| comparison.live.of(old))
        .unwrap_or_default();
    let trust = match &unrendered {
        Some(reason) => Trust::None(reason),
        None => trust(prepared_sides, classes, &live),
    };
    let [old, new] = [0, 1].map(|side| {
        Some(Side {
            cluster: clusters[side]?,
            class: classes[side].and_then(|class| class.normalised.as_ref()),
            templates: classes[side].map_or(&[], |class| &class.objects),
            rendered: &rendered[side].as_ref()?.objects,
            trust: [trust, Trust::Written][side],
            live: [&live[..], &[]][side],
        })
    });
    let (mut parts, about_change) = diff::compare_sides(old.as_ref(), new.as_ref());
    if let (Some(old), Some(new), Some(rendered)) = (old, new, &rendered[1]) {
        let of_schemas = rendered.check_update(&old.state(), new.cluster, &about_change);
        let errors = of_schemas.iter().filter(|finding| finding.is_error());
        diff::refuse(&mut parts, errors.map(reason));
        findings.extend(of_schemas);
    }
    findings.extend(about_change);
    (comparison.environments[1].extensions).soften(clusters[1], &mut findings);
    (parts, findings)
}

fn trust(
    prepared_sides: &[PreparedSide; 2],
    classes: [Option<&Class>; 2],
    live: &[Value],
) -> Trust<'static> {
    let [old, new] = classes.map(|class| Some(&class?.normalised.as_ref()?["spec"]["patches"]));
    let is_stored = |class: &Class| {
        class
            .objects
            .iter()
            .all(|object| Object(object).is_stored())
    };
    if prepared_sides[0].stands_in_for_caren(classes[0]) {
        // While the class keeps its handlers, ours show well enough what a change reaches.
        return if old == new && live.is_empty() {
            Trust::Written
        } else {
            Trust::None(FROM_CAREN)
        };
    }
    if classes[0].is_some_and(is_stored) {
        Trust::Stored
    } else {
        Trust::Written
    }
}

/// With its place, since Markdown and JSON are read without the findings. It leaves out the
/// Cluster's name, so that Clusters with one fault are one group.
fn reason(error: &Finding) -> String {
    let place = match error.place.object() {
        Some(id) if id.kind != "Cluster" => Some(error.place.to_string()),
        _ => field_of(&error.place),
    };
    let place = place.map(|place| format!(" ({place})")).unwrap_or_default();
    format!("{} [{}]{place}", error.sentence(), error.code.name)
}

impl PreparedSide<'_> {
    /// Why a Cluster has no objects: its own errors, or else its class's.
    fn errors(&self, failed: &Rendered, class: Option<&Class>) -> Vec<String> {
        let objects = class.into_iter().flat_map(|class| &class.objects);
        let ids: BTreeSet<_> = objects.map(|object| ObjectId::of(object)).collect();
        let general = self.prepared.findings.iter().filter(|finding| {
            class.is_some() && finding.place.object().is_none_or(|id| ids.contains(id))
        });
        let errors = failed
            .findings
            .iter()
            .chain(general)
            .filter(|f| f.is_error());
        errors.map(reason).collect()
    }

    fn stands_in_for_caren(&self, class: Option<&Class>) -> bool {
        let id = class.and_then(|class| class.object).map(ObjectId::of);
        let is_notice = |f: &Finding| *f.code == CAREN_HANDLERS && f.place.object() == id.as_ref();
        self.prepared.findings.iter().any(is_notice)
    }
}

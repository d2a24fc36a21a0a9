//! The single function that decides what a change does to a Cluster.
//!
//! `validate --previous`, `diff`, `test`, gRPC and the webhook each render two states in their own
//! way, and pass them to [`judge`]. They differ only in how much of its result they show.

mod circumstances;
mod defaults;
mod immutable;
mod rotation;
mod state;
mod upgrade;
mod version;

use super::diff::compare::Circumstances;
use super::diff::parts::Parts;
use super::diff::{Part, PartId, PartKind, Verdict, compare, live, replicas};
use super::rollout::window;
use crate::base::finding::{Code, Finding, normalise};
use crate::capi::{Cluster, ClusterClass};
use crate::engine::rules::change::{self, State};
use crate::input::report::field_of;
use crate::simulator::Rendered;
use defaults::Defaults;
pub(crate) use state::ClusterState;

/// The changes that Cluster API or a provider refuses. Our own rules are in [`change::CODES`].
pub(crate) const CODES: &[&Code] = &[
    &immutable::KIND_CHANGED,
    &immutable::TEMPLATE_EDITED,
    &immutable::TOPOLOGY_ADDED_OR_REMOVED,
    &version::VERSION_SKEW,
];

/// The warnings about delayed effects of a change, and about its intermediate steps.
pub(crate) const WARNINGS: &[&Code] = &[&defaults::STORED_DEFAULT, &upgrade::STEP_IMAGE];

#[derive(Default)]
pub(crate) struct Judgement {
    /// What becomes of each part of the Cluster. If the later state has errors, only the Cluster
    /// itself has a verdict.
    pub(crate) parts: Vec<Part>,
    /// The findings that the change introduces, about either the later state or the change itself.
    pub(crate) added: Vec<Finding>,
    /// The findings about the later state that the earlier one has too.
    pub(crate) known: Vec<Finding>,
}

/// A finding about a change, and the part that is refused if the finding is an error.
type Objection = (PartId, Finding);

/// Decides what a change does. If `old` is `None` the Cluster is being created, and if `new` is
/// `None` it is being deleted.
pub(crate) fn judge(old: Option<&ClusterState>, new: Option<&ClusterState>) -> Judgement {
    let Some((old, new)) = old.zip(new) else {
        return judge_as_given(old, new, &Circumstances::default());
    };
    let defaults = Defaults::of(old, new);
    let mut circumstances = circumstances::of(old, new);
    circumstances.doubts.extend(defaults.doubts(old, new));
    let as_written = || judge_as_given(Some(old), Some(new), &circumstances);
    let stored = defaults.kept_in(new.cluster);
    let stored = stored.as_ref().and_then(|c| Some((c, new.render(c)?)));
    // Where both fail, the manifest's own errors come first.
    let is_of_use = |(_, rendered): &(_, Rendered)| {
        !(rendered.objects.is_empty() && new.rendered.objects.is_empty())
    };
    let Some((cluster, mut rendered)) = stored.filter(is_of_use) else {
        return as_written();
    };
    defaults::explain(&mut rendered.findings);
    let stored = ClusterState {
        cluster,
        rendered: &rendered,
        ..*new
    };
    let mut judgement = judge_as_given(Some(old), Some(&stored), &circumstances);
    let has_lists = Cluster(new.cluster)
        .variable_lists()
        .any(|(_, list)| list.iter().next().is_some());
    if has_lists && old.cluster != new.cluster {
        defaults::allow_for_rewrite(&mut judgement, as_written());
    }
    if !rendered.objects.is_empty() {
        judgement.added.extend(defaults.warnings());
    }
    judgement
}

fn judge_as_given(
    old: Option<&ClusterState>,
    new: Option<&ClusterState>,
    circumstances: &Circumstances,
) -> Judgement {
    let doubt = old.and_then(ClusterState::why_not_rendered);
    let side = old.map(|old| old.as_earlier_side(new, doubt.as_deref()));
    let stored = side.as_ref().and_then(live::cluster);
    let mut before = side.map_or_else(Parts::default, |side| live::parts(&side, stored.as_ref()));
    let mut after = new.map_or_else(Parts::default, |new| Parts::of(new.for_rules().objects));
    [before.brakes, after.brakes] =
        [old, new].map(|side| side.map(circumstances::brakes).unwrap_or_default());
    let class = old.and_then(ClusterState::class_object);
    before.has_upgrade_plan = class.is_some_and(|class| ClusterClass(class).has_upgrade_plan());
    let mut parts = compare::all(&mut before, &after, circumstances);
    let Some(new) = new else {
        return Judgement {
            parts,
            ..Judgement::default()
        };
    };

    let objects = side.map(|side| (side.cluster, live::state(&side, &before)));
    let earlier = (objects.as_ref()).map(|(cluster, objects)| State { cluster, objects });
    let mut objections = of_rules(earlier.as_ref(), new);
    if let Some(earlier) =
        earlier.filter(|_| old.is_some_and(ClusterState::installs_charts) && new.installs_charts())
    {
        objections.retain(|(_, finding)| !change::is_moot(finding, &new.for_rules()));
        let findings = change::of_addons(&earlier, &new.for_rules()).into_iter();
        objections.extend(findings.map(|finding| (PartId::of(PartKind::Cluster), finding)));
    }
    if let Some(old) = old {
        objections.extend(version::check(&before, new));
        objections.extend(immutable::check((old, &before), (new, &after)));
        let faults = upgrade::chain(&mut parts, &before, new).into_iter();
        objections.extend(faults.map(|finding| (PartId::of(PartKind::Cluster), finding)));
    }
    let mut findings = new.rendered.findings.clone();
    let objected = objections.iter_mut().map(|(_, finding)| finding);
    findings.iter_mut().chain(objected).for_each(new.softener());

    let has_findings = !(findings.is_empty() && objections.is_empty());
    let faults = old
        .filter(|_| has_findings)
        .map(|old| known_faults(old, new));
    // `clusterctl move` and restores create a Cluster that runs already, faults and all.
    let is_arriving = old.is_none() && Cluster(new.cluster).has_objects();
    let is_known = |finding: &Finding| {
        (is_arriving && finding.is_error())
            || faults.iter().flatten().any(|old| old.covers(finding))
    };
    // Only our webhook refuses a tolerated error, and it passes an update that adds none.
    let refusals = objections
        .iter()
        .filter(|(_, finding)| finding.stops() || (finding.is_tolerated() && !is_known(finding)));
    if new.rendered.objects.is_empty() {
        let errors = new.errors().chain(refusals.map(|(_, finding)| finding));
        let mut whole = Part::new(PartId::of(PartKind::Cluster));
        errors.for_each(|error| whole.refuse(placed(error)));
        parts = Vec::from_iter((!whole.reasons.is_empty()).then_some(whole));
    } else {
        for (id, finding) in refusals {
            let affected = finding.affects.iter().cloned().map(PartId::from);
            for id in affected.chain(finding.affects.is_empty().then(|| id.clone())) {
                refuse(&mut parts, &id, finding);
            }
        }
        for finding in findings.iter().filter(|f| f.is_tolerated() && !is_known(f)) {
            refuse(&mut parts, &PartId::of(PartKind::Cluster), finding);
        }
    }

    findings.extend(objections.into_iter().map(|(_, finding)| finding));
    let (known, added) = normalise(findings).into_iter().partition(is_known);
    let mut judgement = Judgement {
        parts,
        added,
        known,
    };
    if let Some(old) = old {
        let running = |part: &Part| replicas::count(&before, &part.id);
        rotation::check(old, new, &mut judgement, running);
        name_lapses(old, new, &mut judgement.parts);
    }
    judgement
}

/// Adds a reason to each part whose pin lapses.
fn name_lapses(old: &ClusterState, new: &ClusterState, parts: &mut [Part]) {
    for part in parts {
        let is_rolled = matches!(part.verdict, Verdict::Held | Verdict::Replaced);
        if is_rolled && old.is_pinned(&part.id) && !new.is_pinned(&part.id) {
            let reason = "its pin lapses, so the changes that the pin held back are applied too";
            part.reasons.push(reason.to_owned());
        }
    }
}

/// Our rules about change, and the rules of the class's schemas that use `oldSelf`.
fn of_rules(old: Option<&State>, new: &ClusterState) -> Vec<Objection> {
    let state = new.for_rules();
    let mut objections = Vec::new();
    let mut add = |kind, findings: &[Finding]| {
        objections.extend(
            findings
                .iter()
                .map(|finding| (PartId::of(kind), finding.clone())),
        );
    };
    let ours = [
        change::of_infrastructure(old, &state),
        change::of_control_plane(old, &state),
    ];
    add(PartKind::Infrastructure, &ours[0]);
    add(PartKind::ControlPlane, &ours[1]);
    add(PartKind::Infrastructure, &new.among_neighbours());
    add(PartKind::Cluster, window::check(new.cluster).as_slice());
    if let Some(old) = old {
        add(
            PartKind::Cluster,
            &new.rendered.check_update(old, new.cluster, &ours.concat()),
        );
    }
    objections
}

/// Returns the findings that `old` already had. If the change moves the Cluster to a class that
/// calls topopatch, the errors that topopatch would have refused do not count as known.
fn known_faults(old: &ClusterState, new: &ClusterState) -> Vec<Finding> {
    let mut of_rules = change::check(None, &old.for_rules());
    of_rules.extend(old.among_neighbours());
    of_rules.extend(window::check(old.cluster));
    let mut of_rendering = old.rendered.findings.clone();
    if old.class.is_some() && !old.is_ours() && new.is_ours() {
        of_rules.retain(|finding| !finding.is_tolerated());
        of_rendering.retain(|finding| !finding.is_error());
    }
    let mut faults = [of_rules, of_rendering].concat();
    faults.iter_mut().for_each(new.softener());
    normalise(faults)
}

pub(crate) fn is_about_change(code: &Code) -> bool {
    change::CODES.contains(&code) || CODES.contains(&code)
}

fn refuse(parts: &mut [Part], id: &PartId, finding: &Finding) {
    let reason = if is_about_change(finding.code) && !finding.is_tolerated() {
        finding.sentence()
    } else {
        placed(finding)
    };
    // A Cluster without such a part is refused as a whole.
    let position = parts.iter().position(|part| part.id == *id).unwrap_or(0);
    for (at, part) in parts.iter_mut().enumerate() {
        // Its members would otherwise count as created, replaced or deleted.
        let is_etcds = part.id.kind == PartKind::Etcd && change::OF_ETCD.contains(&finding.code);
        if at == position || is_etcds {
            part.refuse(reason.clone());
        }
    }
}

/// Formats an error with its place, because Markdown and JSON verdicts are read without the
/// findings. The Cluster's name is omitted, so that Clusters with the same error form one group.
fn placed(error: &Finding) -> String {
    let place = match error.place.object() {
        Some(id) if id.kind != "Cluster" => Some(error.place.to_string()),
        _ => field_of(&error.place),
    };
    let place = place.map(|place| format!(" ({place})")).unwrap_or_default();
    format!("{} [{}]{place}", error.sentence(), error.code.name)
}

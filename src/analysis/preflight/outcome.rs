//! What the checks found for one Cluster, and what they left unchecked.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;
use serde_json::Value;

use super::checks;
use super::question::{Answer, Fault, Objection, Subject};
use super::site::Origin;
use super::skip::Skips;
use crate::analysis::provenance::{self, Blame};
use crate::analysis::render::Registered;
use crate::base::finding::{Code, Finding, ObjectId, Owner, Place, Severity, counted, normalise};
use crate::simulator::Random;

pub(super) const NOT_CHECKED: Code = Code::warning(
    "not-checked",
    "A preflight check got no definite answer, so it refuses nothing. For example, Prism Central \
     was slow or busy, the account may not list something, or a Secret was not available.",
);

/// What became of a question.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum Status {
    Checked,
    Unanswered,
    Skipped,
    Unchanged,
}

pub(crate) struct Outcome {
    pub(crate) cluster: ObjectId,
    pub(super) skips: Skips,
    pub(super) is_on_nutanix: bool,
    faults: Vec<(Fault, Origin, Owner)>,
    /// The questions that wait for an entity which was not found, each with that fault.
    dependent: Vec<(Subject, String)>,
    /// The noun and the words of each question.
    tally: BTreeSet<(Status, &'static str, String)>,
}

impl Outcome {
    pub(super) fn new(cluster: &Value, is_on_nutanix: bool) -> Self {
        Self {
            cluster: ObjectId::of(cluster),
            skips: Skips::of(cluster),
            is_on_nutanix,
            faults: Vec::new(),
            dependent: Vec::new(),
            tally: BTreeSet::new(),
        }
    }

    pub(super) fn count(&mut self, status: Status, subjects: impl IntoIterator<Item = Subject>) {
        let entries = subjects
            .into_iter()
            .map(|subject| (status, subject.check.noun, subject.words));
        self.tally.extend(entries);
    }

    pub(super) fn record(&mut self, subject: Subject, answer: Answer) {
        let status = match answer {
            Ok(()) => Status::Checked,
            Err(Objection::Fault(fault)) => {
                self.report(fault, &subject.origin, &subject.owner);
                Status::Checked
            }
            Err(Objection::Unchecked { reason, help }) => {
                self.report_unchecked(&subject, &reason, help);
                Status::Unanswered
            }
            Err(Objection::Lost(failure)) => {
                self.report_unchecked(&subject, &failure.to_string(), None);
                Status::Unanswered
            }
            Err(Objection::Depends(fault)) => {
                self.dependent.push((subject.clone(), fault));
                Status::Unanswered
            }
        };
        self.count(status, [subject]);
    }

    pub(super) fn report(&mut self, fault: Fault, origin: &Origin, owner: &Owner) {
        if !self.skips.hides(fault.code) {
            self.faults.push((fault, origin.clone(), owner.clone()));
        }
    }

    fn report_unchecked(&mut self, subject: &Subject, reason: &str, help: Option<String>) {
        let (code, message) = (
            &NOT_CHECKED,
            format!("{} was not checked: {reason}", subject.words),
        );
        self.report(
            Fault {
                code,
                message,
                help,
            },
            &subject.origin,
            &subject.owner,
        );
    }

    /// Reports the dependent questions, unless an error already explains them.
    pub(super) fn finish(&mut self) {
        if self
            .faults
            .iter()
            .all(|(fault, ..)| fault.code.severity != Severity::Error)
        {
            for (subject, fault) in std::mem::take(&mut self.dependent) {
                self.report_unchecked(&subject, &fault, None);
            }
        }
    }

    fn needs_provenance(&self) -> bool {
        self.faults
            .iter()
            .any(|(_, origin, _)| matches!(origin, Origin::Rendered(..)))
    }

    fn findings(&self, blame: Option<&Blame>) -> Vec<Finding> {
        let place = |origin: &Origin| match origin {
            Origin::Written(place) => Some(place.clone()),
            Origin::Rendered(position, field) => {
                let cause = *blame?.objects.get(*position)?.causes(field).first()?;
                let inputs = cause.inputs.iter().filter_map(|input| input.place.as_ref());
                inputs.chain(&cause.place).next().cloned()
            }
        };
        let findings = self.faults.iter().map(|(fault, origin, owner)| {
            let place = place(origin).unwrap_or_else(|| Place::Object {
                id: self.cluster.clone(),
                field: "spec.topology".into(),
            });
            fault
                .code
                .at(place, &fault.message)
                .maybe_help(fault.help.clone())
                .affecting(owner)
        });
        normalise(findings.chain(self.skips.findings(&self.cluster)))
    }
}

/// The findings of each outcome, at the variable or the template's field that the user would edit.
/// `objects` and `crds` are what the Clusters were rendered from.
pub(crate) fn findings(
    outcomes: &[Outcome],
    objects: &[Value],
    crds: &[Value],
    extensions: &Registered,
) -> Vec<Vec<Finding>> {
    let wanted: BTreeSet<_> = outcomes
        .iter()
        .filter(|o| o.needs_provenance())
        .map(|o| &o.cluster)
        .collect();
    let mut blames = Vec::new();
    if !wanted.is_empty() {
        blames = provenance::record(objects, crds, extensions, Random::Alike, |id| {
            wanted.contains(id)
        });
    }
    let blames: BTreeMap<_, _> = blames.iter().map(|blame| (&blame.cluster, blame)).collect();
    outcomes
        .iter()
        .map(|outcome| outcome.findings(blames.get(&outcome.cluster).copied()))
        .collect()
}

/// Sentences that count the distinct questions by what became of them.
pub(crate) fn summary(outcomes: &[Outcome]) -> Vec<String> {
    let all: BTreeSet<_> = outcomes.iter().flat_map(|outcome| &outcome.tally).collect();
    let counts = all.iter().counts_by(|(status, noun, _)| (*status, *noun));
    let headings = [
        (Status::Checked, "Checked"),
        (Status::Unanswered, "Not checked, for lack of an answer"),
        (
            Status::Skipped,
            "Not checked, because an annotation skips them",
        ),
        (
            Status::Unchanged,
            "Not checked, because they have not changed",
        ),
    ];
    let sentences = headings.into_iter().filter_map(|(status, heading)| {
        let items = checks::all()
            .filter_map(|check| Some(plural(*counts.get(&(status, check.noun))?, check.noun)));
        match items.collect_vec().join(", ") {
            none if none.is_empty() => {
                (status == Status::Checked).then(|| "Checked: nothing.".to_owned())
            }
            items => Some(format!("{heading}: {items}.")),
        }
    });
    let elsewhere = outcomes
        .iter()
        .filter(|outcome| !outcome.is_on_nutanix)
        .count();
    let elsewhere = (elsewhere > 0).then(|| {
        format!(
            "Not checked, because they do not run on Nutanix: the machines of {}.",
            plural(elsewhere, "Cluster")
        )
    });
    sentences.chain(elsewhere).collect()
}

fn plural(count: usize, noun: &str) -> String {
    match noun.strip_suffix('y') {
        Some(stem) if count != 1 => format!("{count} {stem}ies"),
        _ => counted(count, noun),
    }
}

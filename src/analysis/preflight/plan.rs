//! The questions that one Cluster raises, less those that are skipped or not new.

use std::collections::BTreeSet;

use serde_json::Value;

use super::checks::{self, listener, login, metro, registry};
use super::failure_domains;
use super::question::{Answer, Objection, Question, Subject};
use super::site::Site;
use super::skip::Skips;
use super::sources::Sources;
use crate::clients::fence::Address;

pub(super) struct Plan {
    pub(super) prism: Option<login::Target>,
    /// Whether the login is a question itself, and not only needed for the others.
    pub(super) has_new_login: bool,
    pub(super) questions: Vec<Question>,
    pub(super) registries: Vec<(Subject, registry::Target)>,
    pub(super) probe: Option<(Subject, Address)>,
    /// The questions that needed no call.
    pub(super) answered: Vec<(Subject, Answer)>,
}

impl Plan {
    pub(super) async fn of(objects: &[Value], is_new: bool, sources: &Sources<'_>) -> Self {
        let mut site = Site::of(objects, is_new);
        let (answered, metros) = failure_domains::place(&mut site, sources).await;
        let mut questions = checks::questions(&site);
        questions.extend(metro::questions(&site, &metros));
        let prism = login::Target::of(&site, sources);
        Self {
            has_new_login: prism.is_some(),
            prism,
            questions,
            registries: registry::questions(&site),
            // In the webhook, a probe would let anyone scan the management network.
            probe: listener::question(&site).filter(|_| sources.requester.is_none()),
            answered,
        }
    }

    /// Takes out the questions that `old` raised too, and returns them.
    pub(super) fn take_known(&mut self, old: &mut Self) -> Vec<Subject> {
        let address = |plan: &Self| plan.prism.as_ref().map(|target| target.address.clone());
        if address(self) != address(old) {
            old.questions.clear();
        }
        // A new group of machines needs a free GPU, say, even if another group has one.
        let key = |subject: &Subject| {
            (
                subject.words.clone(),
                subject.detail.clone(),
                subject.owner.clone(),
            )
        };
        // If a failure domain could not be read, what it leads to would wrongly look new.
        let is_unread = |(_, answer): &mut (Subject, Answer)| {
            matches!(
                answer,
                Err(Objection::Unchecked { .. } | Objection::Lost(_))
            )
        };
        let unread: Vec<_> = old.answered.extract_if(.., is_unread).collect();
        self.questions
            .retain(|new| unread.iter().all(|(old, _)| old.owner != new.subject.owner));
        let known: BTreeSet<_> = old.take(|_| true).iter().map(key).collect();
        let taken = self.take(|subject| known.contains(&key(subject)));
        self.answered.extend(unread);
        taken
    }

    /// Takes out the questions that are skipped, and returns them.
    pub(super) fn take_skipped(&mut self, skips: &Skips) -> Vec<Subject> {
        let mut skipped = self.take(|subject| skips.skips(subject.check));
        if skips.skips(&login::CHECK) {
            skipped.extend(self.questions.drain(..).map(|question| question.subject));
        }
        skipped
    }

    fn take(&mut self, is_taken: impl Fn(&Subject) -> bool) -> Vec<Subject> {
        let mut taken = Vec::new();
        let mut keeps = |subject: &Subject| {
            taken.extend(is_taken(subject).then(|| subject.clone()));
            !is_taken(subject)
        };
        self.has_new_login =
            self.has_new_login && self.prism.iter().all(|login| keeps(&login.subject));
        self.questions.retain(|question| keeps(&question.subject));
        self.registries.retain(|(subject, _)| keeps(subject));
        self.probe.take_if(|(subject, _)| !keeps(subject));
        self.answered.retain(|(subject, _)| keeps(subject));
        taken
    }
}

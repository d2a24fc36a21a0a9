//! Checks rendered Clusters against Prism Central and their registries, for `topopatch preflight`
//! and for the preflight webhook.
//!
//! Each of the [`checks`] turns a Cluster into questions ([`plan`]). [`calls`] gets them answered,
//! and [`outcome`] makes findings of the answers. Only a definite answer gives an error.

mod calls;
mod checks;
mod environment;
mod failure_domains;
mod lookup;
mod outcome;
mod plan;
mod question;
mod site;
mod skip;
mod sources;

use std::collections::BTreeSet;

use futures::future::join;
use serde_json::Value;

use crate::analysis::namesakes::Namesakes;
use crate::base::finding::{Code, Owner};
use crate::capi::Cluster;
pub(crate) use calls::Caller;
use calls::{Visit, Visited};
use checks::login::{self, UNREACHABLE};
pub(crate) use environment::Environment;
use outcome::{NOT_CHECKED, Status};
pub(crate) use outcome::{Outcome, findings, summary};
use plan::Plan;
use question::{Fault, Objection};
pub(crate) use sources::{Requester, Sources};

/// Every code of this module, for the manual.
pub(crate) fn codes() -> impl Iterator<Item = &'static Code> {
    let of_checks = checks::all().flat_map(|check| check.codes.iter().copied());
    of_checks.chain([&NOT_CHECKED, &skip::SKIPPED, &skip::UNKNOWN])
}

/// One Cluster to check.
pub(crate) struct Case<'a> {
    /// As it was written.
    pub(crate) cluster: &'a Value,
    pub(crate) rendered: &'a [Value],
    /// Its rendered objects before a change, and the input that those came from.
    pub(crate) previous: Option<(&'a [Value], &'a Namesakes<'a>)>,
}

/// Gives one outcome for each case.
pub(crate) async fn run(
    caller: &Caller,
    cases: &[Case<'_>],
    sources: &Sources<'_>,
) -> Vec<Outcome> {
    let (mut outcomes, mut visits, mut registries) = (Vec::new(), Vec::new(), Vec::new());
    let (mut probes, mut new_logins) = (Vec::new(), BTreeSet::new());
    for (position, case) in cases.iter().enumerate() {
        let is_new = case.previous.is_none() && !Cluster(case.cluster).has_objects();
        let mut plan = Plan::of(case.rendered, is_new, sources).await;
        let mut outcome = Outcome::new(case.cluster, plan.prism.is_some());
        if let Some((rendered, input)) = case.previous {
            let mut old = Plan::of(rendered, false, &Sources { input, ..*sources }).await;
            outcome.count(Status::Unchanged, plan.take_known(&mut old));
        }
        let skipped = plan.take_skipped(&outcome.skips);
        outcome.count(Status::Skipped, skipped);
        for (subject, answer) in plan.answered {
            outcome.record(subject, answer);
        }
        let questions = plan.questions;
        new_logins.extend(plan.has_new_login.then_some(position));
        let target = plan
            .prism
            .filter(|_| plan.has_new_login || !questions.is_empty());
        visits.extend(target.map(|target| (position, Visit { target, questions })));
        registries.extend(
            plan.registries
                .into_iter()
                .map(|registry| (position, registry)),
        );
        probes.extend(plan.probe.map(|probe| (position, probe)));
        outcomes.push(outcome);
    }

    let pings = caller.ping(registries, sources);
    let (visited, pinged) = join(caller.visit(visits, sources), pings).await;
    let (mut reached, mut outages) = (BTreeSet::new(), BTreeSet::new());
    for (position, (target, visited)) in visited {
        reached.extend(visited.stop.is_none().then_some(position));
        let login = Login {
            target,
            is_new: new_logins.contains(&position),
            is_for_webhook: sources.requester.is_some(),
        };
        login.record(visited, &mut outcomes[position], &mut outages);
    }
    // A machine that cannot reach Prism Central is unlikely to be on the Cluster's network.
    for (position, (subject, _)) in
        probes.extract_if(.., |(position, _)| !reached.contains(position))
    {
        outcomes[position].count(Status::Unanswered, [subject]);
    }
    for (position, (subject, answer)) in pinged.into_iter().chain(caller.probe(probes).await) {
        outcomes[position].record(subject, answer);
    }
    outcomes.iter_mut().for_each(Outcome::finish);
    outcomes
}

/// One Cluster's attempt to log in to Prism Central.
struct Login {
    target: login::Target,
    is_new: bool,
    is_for_webhook: bool,
}

impl Login {
    /// A failed login gives one finding, however many questions waited for it. `outages` are the
    /// reasons that were reported for other Clusters already.
    fn record(self, visited: Visited, outcome: &mut Outcome, outages: &mut BTreeSet<String>) {
        let login::Target {
            subject,
            address_origin,
            ..
        } = self.target;
        outcome.count(Status::Unanswered, visited.open);
        for (subject, answer) in visited.answers {
            outcome.record(subject, answer);
        }
        let Some(objection) = visited.stop else {
            return outcome.count(Status::Checked, self.is_new.then_some(subject));
        };
        let (reason, help) = match objection {
            // A login that has stopped working must not block an edit to something else.
            Objection::Fault(fault) if self.is_for_webhook && !self.is_new => {
                (fault.message, fault.help)
            }
            Objection::Unchecked { reason, help } => (reason, help),
            definite => return outcome.record(subject, Err(definite)),
        };
        outcome.count(Status::Unanswered, [subject]);
        let (code, message) = if self.is_for_webhook {
            (
                &NOT_CHECKED,
                format!("the Cluster was not fully checked: {reason}"),
            )
        } else {
            (&UNREACHABLE, reason)
        };
        if !outcome.skips.hides(code) && outages.insert(message.clone()) {
            outcome.report(
                Fault {
                    code,
                    message,
                    help,
                },
                &address_origin,
                &Owner::Cluster,
            );
        }
    }
}

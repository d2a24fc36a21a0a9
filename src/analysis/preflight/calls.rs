//! Makes the calls that answer the Clusters' questions, each distinct call once.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex, PoisonError};

use futures::future::join_all;
use futures::{StreamExt, stream};
use itertools::Itertools;

use super::checks::{listener, login, registry};
use super::question::{Answer, Objection, Question, Subject};
use super::sources::Sources;
use crate::clients::fence::{Address, Connection, Failure, Fence, Trust};
use crate::clients::prism::{Pace, Prism};

/// How many registries are called, or endpoints probed, at the same time.
const REGISTRIES_AT_ONCE: usize = 8;
const PROBES_AT_ONCE: usize = 64;

/// What outlasts one run of the checks.
pub(crate) struct Caller {
    fence: Arc<Fence>,
    paces: Mutex<BTreeMap<Address, Arc<Pace>>>,
}

/// Something about the Cluster at this position.
pub(super) type Of<T> = (usize, T);

/// One Cluster's questions for its Prism Central.
pub(super) struct Visit {
    pub(super) target: login::Target,
    pub(super) questions: Vec<Question>,
}

/// The answers of a [`Visit`], or why it got none.
pub(super) type Visited = Result<Vec<(Subject, Answer)>, (Objection, Vec<Subject>)>;

/// The clients of one Prism Central during one run.
#[derive(Default)]
struct Sessions {
    by_login: BTreeMap<(Trust, Vec<u8>), Arc<Prism>>,
    refused_accounts: BTreeSet<String>,
    /// Why it does not answer, so that nobody waits for it again.
    outage: Option<Objection>,
}

impl Caller {
    pub(crate) fn new(fence: Fence) -> Self {
        Self {
            fence: Arc::new(fence),
            paces: Mutex::default(),
        }
    }

    /// Different Prism Centrals are visited at the same time.
    pub(super) async fn visit(
        &self,
        visits: Vec<Of<Visit>>,
        sources: &Sources<'_>,
    ) -> Vec<Of<(login::Target, Visited)>> {
        let mut by_address = BTreeMap::<_, Vec<_>>::new();
        for (cluster, visit) in visits {
            by_address
                .entry(visit.target.address.clone())
                .or_default()
                .push((cluster, visit));
        }
        let all = by_address.into_values().map(|visits| async move {
            let (mut sessions, mut visited) = (Sessions::default(), Vec::new());
            for (cluster, Visit { target, questions }) in visits {
                let outcome = match self.log_in(&mut sessions, &target, sources).await {
                    Ok(prism) => Ok(ask(&prism, questions).await),
                    Err(objection) => Err((
                        objection,
                        questions.into_iter().map(|q| q.subject).collect(),
                    )),
                };
                visited.push((cluster, (target, outcome)));
            }
            visited
        });
        join_all(all.collect_vec())
            .await
            .into_iter()
            .flatten()
            .collect()
    }

    async fn log_in(
        &self,
        sessions: &mut Sessions,
        target: &login::Target,
        sources: &Sources<'_>,
    ) -> Result<Arc<Prism>, Objection> {
        let login::Access {
            address,
            trust,
            login,
        } = target.access(&self.fence, sources).await?;
        if let Some(outage) = &sessions.outage {
            return Err(outage.clone());
        }
        let (key, account) = ((trust.clone(), login.digest()), login.account.clone());
        if sessions.refused_accounts.contains(&account) && !sessions.by_login.contains_key(&key) {
            let reason =
                format!("Prism Central at {address} has just refused a login to the same account");
            return Err(Objection::unchecked(reason));
        }
        let prism = sessions.by_login.entry(key).or_insert_with(|| {
            let connection = Connection::new(address.clone(), trust, &self.fence, sources.budget);
            Arc::new(Prism::new(connection, login, self.pace(&address)))
        });
        let Err(failure) = prism.domain_managers().await else {
            return Ok(Arc::clone(prism));
        };
        let objection = login::objection(&failure, &address);
        match failure {
            Failure::Unauthorized => drop(sessions.refused_accounts.insert(account)),
            Failure::Unreachable(_) => sessions.outage.clone_from(&objection),
            _ => {}
        }
        objection.map_or_else(|| Ok(Arc::clone(prism)), Err)
    }

    fn pace(&self, address: &Address) -> Arc<Pace> {
        let mut paces = self.paces.lock().unwrap_or_else(PoisonError::into_inner);
        Arc::clone(paces.entry(address.clone()).or_default())
    }

    pub(super) async fn ping(
        &self,
        targets: Vec<Of<(Subject, registry::Target)>>,
        sources: &Sources<'_>,
    ) -> Vec<Of<(Subject, Answer)>> {
        let (mut answers, mut waiting) = (Vec::new(), BTreeMap::<_, Vec<_>>::new());
        for (cluster, (subject, target)) in targets {
            match target.resolve(&self.fence, sources).await {
                Ok(registry) => waiting
                    .entry(registry)
                    .or_default()
                    .push((cluster, subject, target)),
                Err(objection) => answers.push((cluster, (subject, Err(objection)))),
            }
        }
        let pings = waiting.into_iter().map(|(registry, users)| async move {
            (registry.ping(&self.fence, sources.budget).await, users)
        });
        let pings: Vec<_> = stream::iter(pings.collect_vec())
            .buffered(REGISTRIES_AT_ONCE)
            .collect()
            .await;
        for (ping, users) in pings {
            answers.extend(users.into_iter().map(|(cluster, subject, target)| {
                (cluster, (subject, target.answer(ping.clone(), sources)))
            }));
        }
        answers
    }

    pub(super) async fn probe(
        &self,
        probes: Vec<Of<(Subject, Address)>>,
    ) -> Vec<Of<(Subject, Answer)>> {
        let probes = probes
            .into_iter()
            .map(|(cluster, (subject, address))| async move {
                (
                    cluster,
                    (subject, listener::check(&self.fence, &address).await),
                )
            });
        stream::iter(probes.collect_vec())
            .buffered(PROBES_AT_ONCE)
            .collect()
            .await
    }
}

async fn ask(prism: &Arc<Prism>, questions: Vec<Question>) -> Vec<(Subject, Answer)> {
    let mut answers = Vec::new();
    for Question { subject, ask } in questions {
        answers.push((subject, ask(Arc::clone(prism)).await));
    }
    answers
}

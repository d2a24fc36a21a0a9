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

/// What became of a [`Visit`].
#[derive(Default)]
pub(super) struct Visited {
    pub(super) answers: Vec<(Subject, Answer)>,
    /// Why the login failed or Prism Central was lost, and the questions that this left open.
    pub(super) stop: Option<Objection>,
    pub(super) open: Vec<Subject>,
}

/// The clients of one Prism Central during one run.
#[derive(Default)]
struct Sessions {
    by_login: BTreeMap<(Trust, Vec<u8>), Arc<Prism>>,
    refused_accounts: BTreeSet<String>,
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
                    Ok((prism, address)) => ask(&prism, &address, questions).await,
                    Err(objection) => Visited {
                        answers: Vec::new(),
                        stop: Some(objection),
                        open: questions
                            .into_iter()
                            .map(|question| question.subject)
                            .collect(),
                    },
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
    ) -> Result<(Arc<Prism>, Address), Objection> {
        let login::Access {
            address,
            trust,
            login,
        } = target.access(&self.fence, sources).await?;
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
        let Err(failure) = login::check(prism).await else {
            return Ok((Arc::clone(prism), address));
        };
        if failure == Failure::Unauthorized {
            sessions.refused_accounts.insert(account);
        }
        Err(login::objection(&failure, &address))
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

async fn ask(prism: &Arc<Prism>, address: &Address, questions: Vec<Question>) -> Visited {
    let mut visited = Visited::default();
    for Question { subject, ask } in questions {
        match ask(Arc::clone(prism)).await {
            Err(Objection::Lost(failure)) => {
                visited
                    .stop
                    .get_or_insert_with(|| login::objection(&failure, address));
                visited.open.push(subject);
            }
            answer => visited.answers.push((subject, answer)),
        }
    }
    visited
}

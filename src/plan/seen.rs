//! What has been read from a Cluster's namespace.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};

use futures::future::try_join_all;
use serde_json::Value;

use super::Kind;

/// It names no namespace, so nothing can be asked of another than the Cluster's.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Query {
    pub(crate) kind: Kind,
    /// `None` asks for every object of the kind.
    pub(crate) name: Option<String>,
}

/// Lets a pure function read objects, even where one of them names the next.
///
/// An object that has not been read counts as absent, and the query is noted. The caller answers
/// those queries and runs the function again, until a run leaves none open.
#[derive(Default)]
pub(crate) struct Seen {
    answers: BTreeMap<Query, Vec<Value>>,
    open: RefCell<BTreeSet<Query>>,
}

impl Seen {
    pub(crate) fn settle<T>(
        compute: impl Fn(&Self) -> T,
        answer: impl Fn(&Query) -> Vec<Value>,
    ) -> T {
        let mut seen = Self::default();
        loop {
            match seen.attempt(&compute) {
                Ok(result) => return result,
                Err(open) => seen.note(open.iter().map(&answer).collect(), open),
            }
        }
    }

    /// As [`Self::settle`], where an answer takes a request.
    pub(crate) async fn settle_async<T, F: Future<Output = anyhow::Result<Vec<Value>>>>(
        compute: impl Fn(&Self) -> T,
        answer: impl Fn(Query) -> F,
    ) -> anyhow::Result<T> {
        let mut seen = Self::default();
        loop {
            let open = match seen.attempt(&compute) {
                Ok(result) => return Ok(result),
                Err(open) => open,
            };
            let requests: Vec<F> = open.iter().cloned().map(&answer).collect();
            let answers = try_join_all(requests).await?;
            seen.note(answers, open);
        }
    }

    pub(super) fn get(&self, kind: Kind, name: &str) -> Option<&Value> {
        let name = Some(name.to_owned());
        self.ask(Query { kind, name }).first()
    }

    pub(super) fn all(&self, kind: Kind) -> &[Value] {
        self.ask(Query { kind, name: None })
    }

    fn ask(&self, query: Query) -> &[Value] {
        if let Some(objects) = self.answers.get(&query) {
            return objects;
        }
        self.open.borrow_mut().insert(query);
        &[]
    }

    fn attempt<T>(&self, compute: impl Fn(&Self) -> T) -> Result<T, BTreeSet<Query>> {
        let result = compute(self);
        let open = self.open.take();
        open.is_empty().then_some(result).ok_or(open)
    }

    fn note(&mut self, answers: Vec<Vec<Value>>, queries: BTreeSet<Query>) {
        self.answers.extend(queries.into_iter().zip(answers));
    }
}

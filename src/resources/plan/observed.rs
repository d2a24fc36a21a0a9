//! What has been read from a Cluster's namespace.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};

use futures::future::try_join_all;
use serde::Deserialize;
use serde_json::Value;

use super::Kind;
use crate::capi::Object;
use crate::capi::reader::{Labels, Live};

/// It names no namespace, so nothing can be asked of another than the Cluster's.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Query {
    pub(crate) kind: Kind,
    pub(crate) select: Select,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Select {
    Named(String),
    /// Every object that has all of these labels.
    Labelled(Labels),
    /// No object, but one value of any sort if the kind is installed.
    Installed,
}

impl Select {
    pub(crate) fn picks(&self, name: &str, labels: &Labels) -> bool {
        match self {
            Self::Named(wanted) => wanted == name,
            Self::Labelled(wanted) => wanted.iter().all(|(k, v)| labels.get(k) == Some(v)),
            Self::Installed => false,
        }
    }
}

impl Query {
    pub(crate) fn named(kind: Kind, name: &str) -> Self {
        let select = Select::Named(name.to_owned());
        Self { kind, select }
    }

    /// The answer where there is nothing but `objects`, and every kind is installed.
    pub(crate) fn answer_from<'a>(
        &self,
        objects: impl IntoIterator<Item = &'a Value>,
    ) -> Vec<Value> {
        if self.select == Select::Installed {
            return vec![Value::Null];
        }
        let is_picked = |object: &&Value| {
            let labels = || Labels::deserialize(&object["metadata"]["labels"]).unwrap_or_default();
            object["kind"] == self.kind.name && self.select.picks(Object(object).name(), &labels())
        };
        objects.into_iter().filter(is_picked).cloned().collect()
    }

    /// The answer of a management cluster.
    pub(crate) async fn ask(&self, live: &dyn Live, namespace: &str) -> anyhow::Result<Vec<Value>> {
        let kind = self.kind.name;
        for api_version in self.kind.api_versions {
            let found = match &self.select {
                Select::Named(name) => {
                    Vec::from_iter(live.get(api_version, kind, namespace, name).await?)
                }
                Select::Labelled(labels) => live.list(api_version, kind, namespace, labels).await?,
                Select::Installed => {
                    Vec::from_iter(live.serves(api_version, kind).await?.then_some(Value::Null))
                }
            };
            if !found.is_empty() {
                return Ok(found);
            }
        }
        Ok(Vec::new())
    }
}

/// Lets a pure function read objects, even where one of them names the next.
///
/// An object that has not been read counts as absent, and the query is noted. The caller answers
/// those queries and runs the function again, until a run leaves none open.
#[derive(Default)]
pub(crate) struct Observed {
    answers: BTreeMap<Query, Vec<Value>>,
    open: RefCell<BTreeSet<Query>>,
}

impl Observed {
    pub(crate) fn settle<T>(
        compute: impl Fn(&Self) -> T,
        answer: impl Fn(&Query) -> Vec<Value>,
    ) -> T {
        let mut observed = Self::default();
        loop {
            match observed.attempt(&compute) {
                Ok(result) => return result,
                Err(open) => observed.note(open.iter().map(&answer).collect(), open),
            }
        }
    }

    /// As [`Self::settle`], where an answer takes a request.
    pub(crate) async fn settle_async<T, F: Future<Output = anyhow::Result<Vec<Value>>>>(
        compute: impl Fn(&Self) -> T,
        answer: impl Fn(Query) -> F,
    ) -> anyhow::Result<T> {
        let mut observed = Self::default();
        loop {
            let open = match observed.attempt(&compute) {
                Ok(result) => return Ok(result),
                Err(open) => open,
            };
            let requests: Vec<F> = open.iter().cloned().map(&answer).collect();
            let answers = try_join_all(requests).await?;
            observed.note(answers, open);
        }
    }

    pub(crate) fn get(&self, kind: Kind, name: &str) -> Option<&Value> {
        self.ask(Query::named(kind, name)).first()
    }

    pub(crate) fn labelled(&self, kind: Kind, labels: &[(&str, &str)]) -> &[Value] {
        let labels = labels
            .iter()
            .map(|&(key, value)| (key.into(), value.into()));
        let select = Select::Labelled(labels.collect());
        self.ask(Query { kind, select })
    }

    pub(super) fn is_installed(&self, kind: Kind) -> bool {
        let select = Select::Installed;
        !self.ask(Query { kind, select }).is_empty()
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

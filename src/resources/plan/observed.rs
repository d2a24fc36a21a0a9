//! What has been read from a Cluster's namespace.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};

use futures::future::try_join_all;
use kube::core::{Expression, Selector};
use serde::Deserialize;
use serde_json::Value;

use super::Kind;
use crate::capi::Object;
use crate::capi::reader::{Labels, Live};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Query {
    pub(crate) scope: Scope,
    pub(crate) kind: Kind,
    pub(crate) select: Select,
}

/// Where a query looks. No name that a tenant wrote may lead out of the Cluster's own namespace.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Scope {
    Own,
    /// Another namespace of the management cluster. The name is empty for a cluster-scoped kind.
    Namespace(String),
    /// A namespace of the workload cluster, or if it is empty all of them. Nothing watches these.
    Workload(String),
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Select {
    Named(String),
    /// Every object that has all of these labels.
    Labelled(Labels),
    /// Every object that lacks this label.
    Without(&'static str),
    /// Asks whether the kind is installed. The answer is one arbitrary value if it is, and empty
    /// otherwise.
    Installed,
}

impl Select {
    pub(crate) fn labelled(labels: &[(&str, &str)]) -> Self {
        let labels = labels
            .iter()
            .map(|&(key, value)| (key.into(), value.into()));
        Self::Labelled(labels.collect())
    }

    pub(crate) fn picks(&self, name: &str, labels: &Labels) -> bool {
        match self {
            Self::Named(wanted) => wanted == name,
            Self::Labelled(wanted) => wanted.iter().all(|(k, v)| labels.get(k) == Some(v)),
            Self::Without(key) => !labels.contains_key(*key),
            Self::Installed => false,
        }
    }
}

impl Query {
    pub(crate) fn new(kind: Kind, select: Select) -> Self {
        let scope = Scope::Own;
        Self {
            scope,
            kind,
            select,
        }
    }

    pub(crate) fn named(kind: Kind, name: &str) -> Self {
        Self::new(kind, Select::Named(name.to_owned()))
    }

    pub(crate) fn within(self, scope: Scope) -> Self {
        Self { scope, ..self }
    }

    /// The answer of a workload cluster that cannot be read. The error must not stop the rest of a
    /// plan.
    pub(crate) fn unanswered(error: &anyhow::Error) -> Vec<Value> {
        vec![Value::String(format!("{error:#}"))]
    }

    /// Answers the query from `objects` alone, as if every kind were installed.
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

    /// Answers the query from a management cluster.
    pub(crate) async fn ask(&self, live: &dyn Live, namespace: &str) -> anyhow::Result<Vec<Value>> {
        let kind = self.kind.name;
        let namespace = match &self.scope {
            Scope::Own => namespace,
            Scope::Namespace(other) => other,
            Scope::Workload(_) => anyhow::bail!("a {kind} is not in the management cluster"),
        };
        for api_version in self.kind.api_versions {
            let found = match &self.select {
                Select::Named(name) => {
                    Vec::from_iter(live.get(api_version, kind, namespace, name).await?)
                }
                Select::Labelled(labels) => {
                    live.list(
                        api_version,
                        kind,
                        namespace,
                        Selector::from_iter(labels.clone()),
                    )
                    .await?
                }
                Select::Without(key) => {
                    let selector = Expression::DoesNotExist((*key).to_owned()).into();
                    live.list(api_version, kind, namespace, selector).await?
                }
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

    /// Like [`Self::settle`], for when each answer needs a request.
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
        self.ask(Query::new(kind, Select::labelled(labels)))
    }

    pub(super) fn is_installed(&self, kind: Kind) -> bool {
        !self.ask(Query::new(kind, Select::Installed)).is_empty()
    }

    /// The error says why the workload cluster cannot be read.
    pub(super) fn in_workload(&self, namespace: &str, query: Query) -> Result<&[Value], &str> {
        match self.ask(query.within(Scope::Workload(namespace.to_owned()))) {
            [Value::String(error)] => Err(error),
            objects => Ok(objects),
        }
    }

    /// Whether this run will be repeated. A run that continues anyway may ask for more than it
    /// needs.
    pub(crate) fn is_incomplete(&self) -> bool {
        !self.open.borrow().is_empty()
    }

    pub(crate) fn ask(&self, query: Query) -> &[Value] {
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

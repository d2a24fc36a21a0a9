//! A client that reads from Prism Central, and asks for each list only once.

pub(crate) mod entities;
mod login;
mod pace;
pub(crate) mod page;

use std::any::Any;
use std::collections::BTreeMap;
use std::sync::Arc;

use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde::de::DeserializeOwned;
use serde_json::json;
use tokio::sync::Mutex;

use super::fence::{Connection, Failure};
use entities::{DomainManager, Entity, Project};
pub(crate) use login::Login;
use pace::Call;
pub(crate) use pace::Pace;
use page::Page;

const PAGE_LENGTH: usize = 100;
const MOST_PAGES: usize = 50;

pub(crate) type List<T> = Result<Arc<Vec<T>>, Failure>;
type AnyList = Result<Arc<dyn Any + Send + Sync>, Failure>;

/// One account's view of one Prism Central.
pub(crate) struct Prism {
    connection: Connection,
    login: Login,
    pace: Arc<Pace>,
    /// By the path of their first page.
    lists: Mutex<BTreeMap<String, AnyList>>,
}

impl Prism {
    pub(crate) fn new(connection: Connection, login: Login, pace: Arc<Pace>) -> Self {
        Self {
            connection,
            login,
            pace,
            lists: Mutex::default(),
        }
    }

    /// This list has no pages, so it is the cheapest way to try a login.
    pub(crate) async fn domain_managers(&self) -> List<DomainManager> {
        let operation = DomainManager::PATH;
        let first = |page, _| {
            let (path, body) = (format!("/api/{operation}"), None);
            (page == 0).then_some(Call {
                operation,
                path,
                body,
            })
        };
        self.pages(first).await
    }

    pub(crate) async fn all<T: Entity>(&self) -> List<T> {
        self.list(None, None).await
    }

    /// `filter` is in OData's syntax. Put text into it with [`quoted`].
    pub(crate) async fn matching<T: Entity>(&self, filter: &str) -> List<T> {
        self.list(None, Some(filter)).await
    }

    /// Those that belong to the Prism Element or the subnet with this UUID.
    pub(crate) async fn belonging_to<T: Entity>(&self, uuid: &str) -> List<T> {
        self.list(Some(uuid), None).await
    }

    pub(crate) async fn projects(&self) -> List<Project> {
        let operation = "/api/nutanix/v3/projects/list";
        self.pages(|_, offset| {
            let body = json!({"kind": "project", "length": PAGE_LENGTH, "offset": offset});
            let (path, body) = (operation.to_owned(), Some(body.to_string()));
            Some(Call {
                operation,
                path,
                body,
            })
        })
        .await
    }

    pub(crate) async fn list<T: Entity>(
        &self,
        parent: Option<&str>,
        filter: Option<&str>,
    ) -> List<T> {
        if !parent.is_none_or(is_uuid) {
            return Err(Failure::Malformed);
        }
        let path = T::PATH.replace("{}", parent.unwrap_or_default());
        let filter = filter.map(|filter| utf8_percent_encode(filter, NON_ALPHANUMERIC));
        let filter = filter
            .map(|filter| format!("&$filter={filter}"))
            .unwrap_or_default();
        self.pages(|page, _| {
            Some(Call {
                operation: T::PATH,
                path: format!("/api/{path}?$page={page}&$limit={PAGE_LENGTH}{filter}"),
                body: None,
            })
        })
        .await
    }

    /// `call` gives the request for a page, from its number and from the count of entities before it.
    async fn pages<T: DeserializeOwned + Send + Sync + 'static>(
        &self,
        call: impl Fn(usize, usize) -> Option<Call> + Sync,
    ) -> List<T> {
        let key = call(0, 0).map(|first| first.path).unwrap_or_default();
        let mut lists = self.lists.lock().await;
        let list = if let Some(known) = lists.get(&key) {
            known.clone()
        } else {
            let fetched = self
                .connection
                .budget()
                .in_time(self.fetch::<T>(&call))
                .await;
            let fetched = fetched.flatten().map(|list| Arc::new(list) as _);
            lists.entry(key).or_insert(fetched).clone()
        };
        list?.downcast().or(Err(Failure::Malformed))
    }

    async fn fetch<T: DeserializeOwned>(
        &self,
        call: &(impl Fn(usize, usize) -> Option<Call> + Sync),
    ) -> Result<Vec<T>, Failure> {
        let mut all = Vec::new();
        for page in 0..MOST_PAGES {
            let Some(call) = call(page, all.len()) else {
                return Ok(all);
            };
            let reply = self.pace.send(&self.connection, &self.login, &call).await?;
            let (entities, total) = Page::<T>::parse(reply.body())?;
            let length = entities.len();
            all.extend(entities);
            match total {
                _ if all.len().max(total.unwrap_or(0)) > MOST_PAGES * PAGE_LENGTH => break,
                Some(total) if all.len() >= total => return Ok(all),
                Some(_) if length == 0 => return Err(Failure::Incomplete),
                None if length < PAGE_LENGTH => return Ok(all),
                _ => {}
            }
        }
        Err(Failure::TooLarge)
    }
}

/// `text` as a string in a filter.
pub(crate) fn quoted(text: &str) -> String {
    format!("'{}'", text.replace('\'', "''"))
}

fn is_uuid(text: &str) -> bool {
    text.split('-').map(str::len).eq([8, 4, 4, 4, 12])
        && text.chars().all(|c| c == '-' || c.is_ascii_hexdigit())
}

//! Requests to the API server, on objects as plain JSON.

use std::path::Path;

use anyhow::{Context, Result};
use kube::api::{
    ApiResource, DeleteParams, DynamicObject, GroupVersionKind, ListParams, Patch, PatchParams,
    PostParams, Preconditions,
};
use kube::{Api, Client};
use serde::Deserialize;
use serde_json::Value;

use crate::base::json;
use crate::capi::labels::FIELD_MANAGER;
use crate::clients::kubernetes::access::Access;
use crate::clients::kubernetes::client::clients;
pub(crate) use crate::clients::kubernetes::failure::explain;
use crate::resources::plan::{Verb, Write};

const PAGE: u32 = 500;

#[derive(Clone)]
pub(crate) struct ApiServer {
    pub(crate) client: Client,
    /// The client for watches. It has no timeout, because a watch is silent while nothing changes.
    pub(crate) watch_client: Client,
}

impl ApiServer {
    /// `None` outside a Pod, unless there is a `kubeconfig`. This makes no request.
    ///
    /// `$KUBECONFIG` and `~/.kube/config` are never read: trying the server out on a laptop must
    /// not write to whichever cluster is current there.
    pub(crate) fn configured(kubeconfig: Option<&Path>) -> Result<Option<Self>> {
        let access = match kubeconfig {
            Some(_) => Access::of_kubeconfig(kubeconfig, None)?,
            None if is_in_pod() => Access::of_pod().context("cannot use the Pod's token")?,
            None => return Ok(None),
        };
        Self::new(&access).map(Some)
    }

    pub(crate) fn new(access: &Access) -> Result<Self> {
        let [client, watch_client] = clients(access)?;
        Ok(Self {
            client,
            watch_client,
        })
    }

    /// `None` if there is no such object, or no such kind.
    pub(crate) async fn get(
        &self,
        api_version: &str,
        kind: &str,
        namespace: &str,
        name: &str,
    ) -> Result<Option<Value>> {
        let api = match namespace {
            _ if !is_name(name) => return Ok(None),
            "" => self.api(api_version, kind, None),
            _ if is_name(namespace) => self.api(api_version, kind, Some(namespace)),
            _ => return Ok(None),
        };
        match api.get(name).await {
            Ok(object) => Ok(Some(serde_json::to_value(object)?)),
            Err(kube::Error::Api(status)) if status.code == 404 => Ok(None),
            Err(error) => Err(explain(error)).with_context(|| format!("cannot read {kind} {name}")),
        }
    }

    pub(crate) async fn serves(&self, api_version: &str, kind: &str) -> Result<bool> {
        let listed = if api_version.contains('/') {
            self.client.list_api_group_resources(api_version).await
        } else {
            self.client.list_core_api_resources(api_version).await
        };
        match listed {
            Ok(list) => Ok(list.resources.iter().any(|r| r.kind == kind)),
            Err(kube::Error::Api(status)) if status.code == 404 => Ok(false),
            Err(error) => Err(explain(error)),
        }
    }

    pub(crate) async fn write(&self, write: &Write) -> Result<()> {
        let (name, body) = (write.name(), &write.body);
        let text = |path| json::text_at(body, path);
        let api = self.api(
            text("apiVersion"),
            write.kind(),
            Some(text("metadata.namespace")),
        );
        let patch = PatchParams::apply(FIELD_MANAGER);
        let outcome = match write.verb {
            Verb::Create => {
                let params = PostParams {
                    field_manager: Some(FIELD_MANAGER.to_owned()),
                    ..PostParams::default()
                };
                api.create(&params, &DynamicObject::deserialize(body)?)
                    .await
                    .map(drop)
            }
            Verb::Apply => api
                .patch(name, &patch.force(), &Patch::Apply(body))
                .await
                .map(drop),
            Verb::Patch => api.patch(name, &patch, &Patch::Merge(body)).await.map(drop),
            Verb::PatchStatus => api
                .patch_status(name, &patch, &Patch::Merge(body))
                .await
                .map(drop),
            Verb::Delete => {
                let params = DeleteParams::default().preconditions(Preconditions {
                    resource_version: Some(text("metadata.resourceVersion").to_owned()),
                    uid: None,
                });
                api.delete(name, &params).await.map(drop)
            }
        };
        outcome
            .map_err(explain)
            .with_context(|| format!("cannot {write}"))
    }

    /// In `namespace` or in all. `None` if the kind is not served in this version.
    pub(crate) async fn list(
        &self,
        api_version: &str,
        kind: &str,
        namespace: Option<&str>,
        selector: Option<&str>,
    ) -> Result<Option<Vec<Value>>> {
        self.list_keeping(
            api_version,
            kind,
            namespace,
            selector,
            std::convert::identity,
        )
        .await
    }

    /// Like [`Self::list`], but stores only what `keep` returns for each object.
    pub(crate) async fn list_keeping(
        &self,
        api_version: &str,
        kind: &str,
        namespace: Option<&str>,
        selector: Option<&str>,
        keep: fn(Value) -> Value,
    ) -> Result<Option<Vec<Value>>> {
        let api = self.api(api_version, kind, namespace);
        let mut params = ListParams::default().limit(PAGE);
        params.label_selector = selector.map(str::to_owned);
        let mut objects = Vec::new();
        loop {
            let page = match api.list(&params).await {
                Ok(page) => page,
                Err(kube::Error::Api(status)) if status.code == 404 => return Ok(None),
                Err(error) => {
                    return Err(explain(error)).with_context(|| format!("cannot list {kind}s"));
                }
            };
            for item in page.items {
                let mut object = serde_json::to_value(item)?;
                json::set(&mut object, "apiVersion", api_version);
                json::set(&mut object, "kind", kind);
                objects.push(keep(object));
            }
            params.continue_token = page.metadata.continue_.filter(|token| !token.is_empty());
            if params.continue_token.is_none() {
                return Ok(Some(objects));
            }
        }
    }

    pub(super) fn api(
        &self,
        api_version: &str,
        kind: &str,
        namespace: Option<&str>,
    ) -> Api<DynamicObject> {
        let (client, resource) = (self.client.clone(), resource(api_version, kind));
        match namespace {
            Some(namespace) => Api::namespaced_with(client, namespace, &resource),
            None => Api::all_with(client, &resource),
        }
    }
}

pub(crate) fn resource(api_version: &str, kind: &str) -> ApiResource {
    let (group, version) = json::group_version(api_version);
    ApiResource::from_gvk(&GroupVersionKind::gvk(group, version, kind))
}

/// A Pod that mounts no token has chosen to run without the API.
fn is_in_pod() -> bool {
    std::env::var_os("KUBERNETES_SERVICE_HOST").is_some()
        && Path::new("/var/run/secrets/kubernetes.io/serviceaccount/token").exists()
}

/// Names come from users and go into a URL, where `../` would lead out of the namespace.
fn is_name(text: &str) -> bool {
    text.starts_with(|c: char| c.is_ascii_alphanumeric())
        && (text.bytes()).all(|b| b.is_ascii_alphanumeric() || matches!(b, b'-' | b'.'))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_is_one_segment_of_a_url() {
        assert!(is_name("hub.example-1"));
        for text in ["", "..", "a/../b", "a?watch=1", "a%2Fb"] {
            assert!(!is_name(text), "{text}");
        }
    }
}

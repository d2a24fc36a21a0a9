//! Requests to the API server, on objects as plain JSON.

use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result};
use kube::api::{
    ApiResource, DeleteParams, DynamicObject, GroupVersionKind, ListParams, Patch, PatchParams,
    PostParams, Preconditions,
};
use kube::config::{KubeConfigOptions, Kubeconfig};
use kube::{Api, Client, Config};
use serde::Deserialize;
use serde_json::Value;

use crate::json;
use crate::keys::FIELD_MANAGER;
use crate::live::Forbidden;
use crate::plan::{Verb, Write};

const PAGE: u32 = 500;
/// How long the API server may stay silent on anything but a watch. A write to a Cluster passes
/// several webhooks, each of which may take 10 s.
const REQUEST_TIMEOUT: Duration = Duration::from_secs(30);

#[derive(Clone)]
pub(super) struct ApiServer {
    pub(super) client: Client,
    /// Without a timeout, since a watch is silent while nothing changes.
    pub(super) watch_client: Client,
}

impl ApiServer {
    /// `None` outside a Pod, unless there is a `kubeconfig`. This makes no request.
    ///
    /// `$KUBECONFIG` and `~/.kube/config` are never read: trying the server out on a laptop must
    /// not write to whichever cluster is current there.
    pub(super) async fn configured(kubeconfig: Option<&Path>) -> Result<Option<Self>> {
        let config = match kubeconfig {
            Some(_) => config(kubeconfig, None).await?,
            None if is_in_pod() => Config::incluster().context("cannot use the Pod's token")?,
            None => return Ok(None),
        };
        Self::new(config).map(Some)
    }

    pub(super) fn new(config: Config) -> Result<Self> {
        // kube takes the process's default provider. An error means that it is set already.
        let _ = rustls::crypto::aws_lc_rs::default_provider().install_default();
        let mut impatient = config.clone();
        impatient.read_timeout = Some(REQUEST_TIMEOUT);
        impatient.reset_reader_on_write = true;
        // Our callers have their own backoff, and a hook has no time for kube's.
        impatient.default_retry = false;
        Ok(Self {
            client: impatient.try_into()?,
            watch_client: config.try_into()?,
        })
    }

    /// `None` if there is no such object, or no such kind.
    pub(super) async fn get(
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

    pub(super) async fn serves(&self, api_version: &str, kind: &str) -> Result<bool> {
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

    pub(super) async fn write(&self, write: &Write) -> Result<()> {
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
    pub(super) async fn list(
        &self,
        api_version: &str,
        kind: &str,
        namespace: Option<&str>,
        selector: Option<&str>,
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
                objects.push(object);
            }
            params.continue_token = page.metadata.continue_.filter(|token| !token.is_empty());
            if params.continue_token.is_none() {
                return Ok(Some(objects));
            }
        }
    }

    fn api(&self, api_version: &str, kind: &str, namespace: Option<&str>) -> Api<DynamicObject> {
        let (client, resource) = (self.client.clone(), resource(api_version, kind));
        match namespace {
            Some(namespace) => Api::namespaced_with(client, namespace, &resource),
            None => Api::all_with(client, &resource),
        }
    }
}

pub(super) fn resource(api_version: &str, kind: &str) -> ApiResource {
    let (group, version) = json::group_version(api_version);
    ApiResource::from_gvk(&GroupVersionKind::gvk(group, version, kind))
}

/// kube's text for a refusal is a dump of the whole Status.
pub(super) fn explain(error: kube::Error) -> anyhow::Error {
    match error {
        // A webhook's refusal has the same code.
        kube::Error::Api(status)
            if status.code == 403 && status.message.contains(" in API group ") =>
        {
            anyhow::anyhow!(status.message).context(Forbidden)
        }
        kube::Error::Api(status) => anyhow::anyhow!(status.message),
        other => other.into(),
    }
}

/// As kubectl finds it.
pub(super) async fn config(path: Option<&Path>, context: Option<&str>) -> Result<Config> {
    // The parser's message would quote the file, which holds credentials.
    let kubeconfig = path
        .map_or_else(Kubeconfig::read, Kubeconfig::read_from)
        .ok();
    let kubeconfig = kubeconfig.with_context(|| match path {
        Some(path) => format!("--kubeconfig {} is no readable kubeconfig", path.display()),
        None => "neither $KUBECONFIG nor ~/.kube/config is a readable kubeconfig".to_owned(),
    })?;
    let options = KubeConfigOptions {
        context: context.map(str::to_owned),
        ..KubeConfigOptions::default()
    };
    let config = Config::from_custom_kubeconfig(kubeconfig, &options).await;
    config.with_context(|| match path {
        Some(path) => format!("cannot use --kubeconfig {}", path.display()),
        None => "cannot use the kubeconfig".to_owned(),
    })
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

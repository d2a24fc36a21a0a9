//! Requests to a workload cluster. Its tenant may control the kubeconfig and the server, so every
//! answer is bounded in time and size, and no error quotes one.

use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};
use http_body_util::{BodyExt, Limited};
use hyper::StatusCode;
use hyper::body::Bytes;
use kube::api::{
    DeleteParams, DynamicObject, GetParams, ListParams, Patch, PatchParams, Preconditions,
};
use kube::client::Body;
use kube::core::{Request, Selector};
use kube::{Client, Resource};
use serde_json::Value;
use tokio::time::timeout;

use super::access::Access;
use super::api::{explain, resource};
use super::client::clients;
use super::kubeconfig;
use crate::base::json;
use crate::capi::Object;
use crate::capi::kind::Kind;
use crate::capi::labels::FIELD_MANAGER;
use crate::resources::plan::{Select, Verb, Write};

const PATIENCE: Duration = Duration::from_secs(5);
/// The size limit for one answer, which is enough for about 5,000 Services.
const MOST_MIB: usize = 8;

pub(crate) struct Workload(Client);

impl Workload {
    /// This makes no request.
    pub(crate) fn new(kubeconfig: &str) -> Result<Self> {
        let access = Access::new(kubeconfig::select_untrusted(kubeconfig)?)?;
        ensure!(
            access.config.cluster_url.scheme_str() == Some("https"),
            "its server is not an https:// address"
        );
        let [client, _] = clients(&access)?;
        Ok(Self(client))
    }

    /// Reads one object by name, or else all objects with the given labels in `namespace`. An empty
    /// `namespace` means all namespaces.
    pub(crate) async fn read(
        &self,
        kind: Kind,
        namespace: &str,
        select: &Select,
    ) -> Result<Vec<Value>> {
        let api_version = kind.api_versions.first().copied().unwrap_or_default();
        let request = request(api_version, kind.name, namespace);
        let mut objects = if let Select::Named(name) = select {
            Vec::from_iter(self.send(request.get(name, &GetParams::default())?).await?)
        } else {
            let mut params = ListParams::default();
            if let Select::Labelled(labels) = select {
                params = params.labels_from(&Selector::from_iter(labels.clone()));
            }
            let list = self.send(request.list(&params)?).await?;
            match list.and_then(|mut list| json::take(&mut list, "items")) {
                Some(Value::Array(items)) => items,
                _ => bail!("the cluster gave no list of {}", kind.name),
            }
        };
        for object in &mut objects {
            json::set(object, "apiVersion", api_version);
            json::set(object, "kind", kind.name);
        }
        Ok(objects)
    }

    pub(crate) async fn write(&self, write: &Write) -> Result<()> {
        let (name, body) = (write.name(), &write.body);
        let request = request(
            json::text(&body["apiVersion"]),
            write.kind(),
            Object(body).namespace(),
        );
        let request = if write.verb == Verb::Delete {
            let resource_version = Some(json::text_at(body, "metadata.resourceVersion").to_owned());
            request.delete(
                name,
                &DeleteParams::default().preconditions(Preconditions {
                    resource_version,
                    uid: None,
                }),
            )?
        } else {
            request.patch(
                name,
                &PatchParams::apply(FIELD_MANAGER),
                &Patch::Merge(body),
            )?
        };
        self.send(request)
            .await
            .map(drop)
            .with_context(|| format!("cannot {write}"))
    }

    /// `None` if there is no such thing.
    async fn send(&self, request: hyper::Request<Vec<u8>>) -> Result<Option<Value>> {
        let exchange = async {
            let response = self
                .0
                .send(request.map(Body::from))
                .await
                .map_err(explain)?;
            let status = response.status();
            if status == StatusCode::NOT_FOUND {
                return Ok(None);
            }
            ensure!(
                status.is_success(),
                "the cluster answered with HTTP {status}"
            );
            let body = Limited::new(response.into_body(), MOST_MIB << 20)
                .collect()
                .await;
            let body: Bytes = body
                .map_err(|_| {
                    anyhow!("the cluster's answer was cut off, or is larger than {MOST_MIB} MiB")
                })?
                .to_bytes();
            serde_json::from_slice(&body)
                .map(Some)
                .map_err(|_| anyhow!("the cluster's answer is not JSON"))
        };
        let answer = timeout(PATIENCE, exchange).await;
        answer.map_err(|_| anyhow!("the cluster did not answer within {PATIENCE:?}"))?
    }
}

fn request(api_version: &str, kind: &str, namespace: &str) -> Request {
    let namespace = Some(namespace).filter(|namespace| !namespace.is_empty());
    Request::new(DynamicObject::url_path(
        &resource(api_version, kind),
        namespace,
    ))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[tokio::test]
    async fn a_kubeconfig_may_name_no_program_or_file() {
        let refusal = |patch: Value| {
            let mut entries = json!({"cluster": {"server": "https://127.0.0.1:1", "insecure-skip-tls-verify": true}, "user": {"token": "t"}});
            json_patch::merge(&mut entries, &patch);
            let kubeconfig = json!({
                "current-context": "a",
                "contexts": [{"name": "a", "context": {"cluster": "a", "user": "a"}}],
                "clusters": [{"name": "a", "cluster": entries["cluster"]}],
                "users": [{"name": "a", "user": entries["user"]}],
            });
            Workload::new(&kubeconfig.to_string())
                .err()
                .map(|error| error.to_string())
        };
        assert_eq!(refusal(json!({})), None);
        for (holder, field, value) in [
            ("user", "exec", json!({"command": "true"})),
            ("user", "auth-provider", json!({"name": "gcp"})),
            ("user", "tokenFile", json!("/token")),
            ("user", "client-certificate", json!("a.crt")),
            ("user", "client-key", json!("a.key")),
            ("cluster", "certificate-authority", json!("ca.crt")),
            ("cluster", "server", json!("http://127.0.0.1:1")),
        ] {
            let refusal = refusal(json!({holder: {field: value}})).unwrap();
            assert!(refusal.contains(field), "{refusal}");
        }
    }
}

//! An API server as a view of a management cluster, with no cache.

use anyhow::Context;
use kube::api::{DynamicObject, PostParams};
use kube::core::Selector;
use serde::Deserialize;
use serde_json::{Value, json};

use super::api::{ApiServer, explain};
use crate::capi::reader::{Fetch, Live};

impl Live for ApiServer {
    fn get<'a>(
        &'a self,
        api_version: &'a str,
        kind: &'a str,
        namespace: &'a str,
        name: &'a str,
    ) -> Fetch<'a> {
        Box::pin(self.get(api_version, kind, namespace, name))
    }

    fn list<'a>(
        &'a self,
        api_version: &'a str,
        kind: &'a str,
        namespace: &'a str,
        selector: Selector,
    ) -> Fetch<'a, Vec<Value>> {
        let selector = selector.to_string();
        let namespace = Some(namespace).filter(|namespace| !namespace.is_empty());
        Box::pin(async move {
            let listed = self.list(api_version, kind, namespace, Some(&selector));
            Ok(listed.await?.unwrap_or_default())
        })
    }

    fn serves<'a>(&'a self, api_version: &'a str, kind: &'a str) -> Fetch<'a, bool> {
        Box::pin(self.serves(api_version, kind))
    }

    fn allows<'a>(&'a self, user: &'a Value, attributes: Value) -> Fetch<'a, bool> {
        Box::pin(async move {
            let access = json!({
                "user": user["username"],
                "uid": user["uid"],
                "groups": user["groups"],
                "extra": user["extra"],
                "resourceAttributes": attributes,
            });
            let (api_version, kind) = ("authorization.k8s.io/v1", "SubjectAccessReview");
            let review =
                json!({"apiVersion": api_version, "kind": kind, "metadata": {}, "spec": access});
            let review = DynamicObject::deserialize(review)?;
            let api = self.api(api_version, kind, None);
            let answer = api.create(&PostParams::default(), &review).await;
            let answer = answer
                .map_err(explain)
                .context("cannot check a user's permissions")?;
            Ok(answer.data["status"]["allowed"] == true)
        })
    }
}

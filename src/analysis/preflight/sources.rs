//! Where the checks get Secrets and other objects from, and what they may read.

use std::sync::Arc;

use serde_json::{Value, json};

use super::Environment;
use super::checks::login::LOGIN;
use super::question::Objection;
use crate::analysis::namesakes::Namesakes;
use crate::base::finding::ObjectId;
use crate::capi::reader::Live;
use crate::clients::fence::{Address, Budget, Failure};
use crate::resources::secrets::{entry, is_encrypted};

/// The user whose request the webhook is answering.
#[derive(Clone, Copy)]
pub(crate) struct Requester<'a> {
    /// The request's `userInfo`.
    pub(crate) user: &'a Value,
    /// The namespace of the Cluster.
    pub(crate) namespace: &'a str,
}

#[derive(Clone, Copy)]
pub(crate) struct Sources<'a> {
    /// These come before the objects of the management cluster.
    pub(crate) input: &'a Namesakes<'a>,
    pub(crate) live: Option<&'a dyn Live>,
    pub(crate) environment: Option<&'a Environment>,
    /// `None` for the command, which reads with its user's own rights.
    pub(crate) requester: Option<Requester<'a>>,
    pub(crate) budget: &'a Arc<Budget>,
}

impl Sources<'_> {
    pub(super) async fn object(
        &self,
        api_version: &str,
        id: &ObjectId,
    ) -> Result<Option<Value>, Objection> {
        if self
            .requester
            .is_some_and(|requester| requester.namespace != id.namespace)
        {
            return Err(Objection::unchecked(format!(
                "the {id} is not in the Cluster's namespace"
            )));
        }
        let given = self
            .input
            .find([&id.kind, &id.name, &id.namespace])
            .filter(|object| is_readable(object));
        let Some(live) = self.live.filter(|_| given.is_none()) else {
            return Ok(given.cloned());
        };
        let fetched = self
            .budget
            .in_time(live.get(api_version, &id.kind, &id.namespace, &id.name));
        fetched
            .await?
            .map_err(|error| Objection::unchecked(format!("{error:#}")))
    }

    /// The webhook reads a Secret only for someone who may read it too.
    pub(super) async fn secret(&self, id: &ObjectId) -> Result<Option<Value>, Objection> {
        if let (Some(Requester { user, .. }), Some(live)) = (self.requester, self.live) {
            let reading = json!({"verb": "get", "resource": "secrets", "namespace": id.namespace, "name": id.name});
            match self.budget.in_time(live.allows(user, reading)).await? {
                Ok(true) => {}
                Ok(false) => {
                    return Err(Objection::unchecked(format!("you may not read the {id}")));
                }
                Err(error) => return Err(Objection::unchecked(format!("{error:#}"))),
            }
        }
        self.object("v1", id).await
    }

    pub(super) fn absent(&self, id: &ObjectId) -> Objection {
        let ObjectId {
            kind,
            namespace,
            name,
        } = id;
        match self.live {
            Some(_) => {
                Objection::unchecked(format!("the namespace {namespace} has no {kind} {name:?}"))
            }
            None => Objection::unchecked(format!("the input has no readable {kind} {name:?}"))
                .help(
                    "add it with -f, or read it from the management cluster with --from-cluster"
                        .to_owned(),
                ),
        }
    }

    /// The webhook cannot take this for a fault, since a Secret may be applied after its Cluster.
    pub(super) fn no_login(&self, secret: Option<&ObjectId>, address: &Address) -> Objection {
        match (self.requester, secret) {
            (Some(_), Some(id)) => self.absent(id),
            (Some(_), None) => Objection::unchecked("the NutanixCluster names no Secret"),
            (None, _) => {
                let message = format!("there is no login for Prism Central at {address}");
                let from_secret = secret.map(|id| {
                    format!(
                        "add the Secret {:?} with -f, read it with --from-cluster, or ",
                        id.name
                    )
                });
                let help = format!(
                    "{}set NUTANIX_ENDPOINT to this host, with NUTANIX_USERNAME and NUTANIX_PASSWORD",
                    from_secret.unwrap_or_default()
                );
                Objection::fault(&LOGIN, message).help(help)
            }
        }
    }

    /// The objection to a call that the fence does not allow.
    pub(super) fn fenced(&self, failure: &Failure) -> Objection {
        let help = match (failure, self.requester) {
            (Failure::NotListed(address), None) => {
                Some(format!("if you trust it, add --allow-host {address}"))
            }
            (Failure::Insecure(address), None) => Some(format!(
                "if you trust the network, add --allow-insecure-host {address}"
            )),
            _ => None,
        };
        Objection::unchecked(failure.to_string()).help(help)
    }
}

/// A Secret's values are of no use if SOPS has encrypted them, or if they still hold a `${VAR}`.
/// Sending those would only count as a failed login.
fn is_readable(object: &Value) -> bool {
    let is_variable = |key| {
        let value = entry(object, key).unwrap_or_default();
        value.starts_with(b"${") || memchr::memmem::find(&value, b"\"${").is_some()
    };
    !is_encrypted(object)
        && !["credentials", "username", "password"]
            .into_iter()
            .any(is_variable)
}

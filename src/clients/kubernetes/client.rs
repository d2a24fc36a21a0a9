//! A Kubernetes client over topopatch's own connection, because kube's connection does not accept a
//! custom certificate verifier.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, anyhow};
use http_body_util::BodyExt;
use hyper::Request;
use hyper::header::AUTHORIZATION;
use kube::Client;
use kube::client::retry::RetryPolicy;
use kube::client::{Body, ConfigExt};
use tower::retry::RetryLayer;
use tower::{BoxError, ServiceBuilder, ServiceExt};

use crate::clients::https::find;
use crate::clients::kubernetes::access::Access;
use crate::clients::kubernetes::failure::{Peer, Unanswered, login_fault};

/// How long the API server may stay silent on anything but a watch. A write to a Cluster passes
/// several webhooks, each of which may take 10 s.
const REQUEST_TIMEOUT: Duration = Duration::from_secs(30);

/// One client for requests, and one for watches. This makes no request.
pub(crate) fn clients(access: &Access) -> Result<[Client; 2]> {
    let Access {
        config,
        route,
        token,
    } = access;
    let address = config.cluster_url.to_string();
    let peer = Arc::new(Peer {
        address: address.trim_end_matches('/').to_owned(),
        user: config.auth_info.clone(),
    });
    let unusable = |error: kube::Error| {
        let cause = login_fault(&error, &config.auth_info);
        anyhow!(peer.cannot("log in to", &cause))
    };
    let client = |patience, retry: Option<RetryPolicy>| -> Result<_> {
        let (token, to_log_in) = (token.clone(), Arc::clone(&peer));
        let authorize = move |mut request: Request<Body>| {
            if let Some(token) = &token {
                let header = token.header();
                let header =
                    header.map_err(|e| to_log_in.cannot("log in to", &format!("{e:#}")))?;
                request.headers_mut().insert(AUTHORIZATION, header);
            }
            Ok::<_, Unanswered>(request)
        };
        let service = ServiceBuilder::new()
            .layer(config.base_uri_layer())
            .option_layer(retry.map(RetryLayer::new))
            .filter(authorize)
            .option_layer(config.auth_layer().map_err(unusable)?)
            .layer(config.extra_headers_layer().map_err(unusable)?)
            .map_err(BoxError::from)
            .service(route.client::<Body>(patience));
        let peer = Arc::clone(&peer);
        let worded = service.map_result(move |result: Result<_, BoxError>| {
            let response = match result {
                Ok(response) => peer.admit(response)?,
                Err(error) if find::<Unanswered>(&*error).is_some() => return Err(error),
                Err(error) => return Err(peer.failed(&*error).into()),
            };
            let worded = move |error: hyper::Error| peer.failed(&error);
            Ok(response.map(|body| BodyExt::map_err(body, worded)))
        });
        Ok(Client::new(worded, &config.default_namespace))
    };
    // Our requests have their own backoff, and a hook has no time for kube's. A watch is silent
    // while nothing changes.
    Ok([
        client(Some(REQUEST_TIMEOUT), None)?,
        client(None, Some(RetryPolicy::server_retry()))?,
    ])
}

//! Logs in to an image registry as a container runtime would.

use std::sync::{Arc, LazyLock};

use base64::prelude::{BASE64_STANDARD, Engine};
use hyper::StatusCode;
use hyper::header::{AUTHORIZATION, WWW_AUTHENTICATE};
use regex::Regex;
use serde_json::Value;
use url::{Position, Url};

use super::fence::{Address, Budget, Connection, Failure, Fence, Reply, Trust, sensitive};

/// It has no `Debug`, so it cannot be logged.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Registry {
    /// The root of its API, which ends in `/v2/`.
    pub(crate) url: Url,
    /// A user name and a password.
    pub(crate) login: Option<(String, String)>,
    /// PEM text, which may be empty.
    pub(crate) ca: String,
}

impl Registry {
    /// Succeeds if the registry answers, and accepts the login if there is one.
    pub(crate) async fn ping(
        &self,
        fence: &Arc<Fence>,
        budget: &Arc<Budget>,
    ) -> Result<(), Failure> {
        let connect = |url: &Url| {
            let trust = match url.scheme() {
                "https" => Trust::Bundle(self.ca.clone()),
                "http" if self.url.scheme() == "http" => Trust::Plain,
                _ => return Err(Failure::Malformed),
            };
            let address = Address::of(url).ok_or(Failure::Malformed)?;
            Ok(Connection::new(address, trust, fence, budget))
        };
        let registry = connect(&self.url)?;
        let first = registry.call(self.url.path(), None, None).await?;
        let login = match (first.status(), &self.login) {
            (StatusCode::UNAUTHORIZED, Some((user, password))) => format!("{user}:{password}"),
            // Nodes may pull anonymously, or log in with their machine's identity.
            (StatusCode::UNAUTHORIZED, None) => return Ok(()),
            _ => return success(first).map(drop),
        };
        let mut authorization = format!("Basic {}", BASE64_STANDARD.encode(login));
        let challenge = first
            .headers()
            .get(WWW_AUTHENTICATE)
            .and_then(|value| value.to_str().ok());
        if let Some(url) = challenge.and_then(token_url) {
            let reply = get(&connect(&url)?, &url, &authorization).await?;
            let body: Value = serde_json::from_slice(reply.body()).or(Err(Failure::Malformed))?;
            let token = body["token"].as_str().or(body["access_token"].as_str());
            authorization = format!("Bearer {}", token.ok_or(Failure::Malformed)?);
        }
        get(&registry, &self.url, &authorization).await.map(drop)
    }
}

async fn get(server: &Connection, url: &Url, authorization: &str) -> Result<Reply, Failure> {
    let header = (
        AUTHORIZATION,
        sensitive(authorization).ok_or(Failure::Malformed)?,
    );
    let path = &url[Position::BeforePath..Position::AfterQuery];
    success(server.call(path, Some(header), None).await?)
}

fn success(reply: Reply) -> Result<Reply, Failure> {
    match reply.status() {
        StatusCode::OK => Ok(reply),
        StatusCode::UNAUTHORIZED => Err(Failure::Unauthorized),
        status => Err(Failure::Status(status)),
    }
}

/// Where a `Bearer` challenge says to get a token.
pub(crate) fn token_url(challenge: &str) -> Option<Url> {
    static PARAMETER: LazyLock<Option<Regex>> =
        LazyLock::new(|| Regex::new(r#"(\w+)\s*=\s*(?:"([^"]*)"|([^,\s]+))"#).ok());
    let (scheme, parameters) = challenge.split_once(' ')?;
    let parameter = |name: &str| {
        let mut all = PARAMETER.as_ref()?.captures_iter(parameters);
        let found = all.find(|found| found[1].eq_ignore_ascii_case(name))?;
        Some(found.get(2).or(found.get(3))?.as_str())
    };
    let realm = parameter("realm").filter(|_| scheme.eq_ignore_ascii_case("bearer"))?;
    let mut url = Url::parse(realm).ok()?;
    if let Some(service) = parameter("service") {
        url.query_pairs_mut().append_pair("service", service);
    }
    Some(url)
}

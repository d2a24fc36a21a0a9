//! What went wrong with an API server, in one sentence and without a credential.
//!
//! kube's own messages name its types, dump a whole Status, and quote what an exec plugin printed.

use std::error::Error;

use anyhow::anyhow;
use hyper::header::CONTENT_TYPE;
use hyper::{Response, StatusCode};
use kube::client::AuthError;
use kube::config::AuthInfo;
use kube::runtime::watcher;

use crate::capi::reader::Forbidden;
use crate::clients::https::{self, find};

/// A request that got no answer from an API server. The text is the complete message.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub(crate) struct Unanswered(String);

/// Describes the failures of requests to one server.
pub(crate) struct Peer {
    pub(crate) address: String,
    pub(crate) user: AuthInfo,
}

impl Peer {
    pub(crate) fn failed(&self, error: &(dyn Error + 'static)) -> Unanswered {
        match find::<AuthError>(error) {
            Some(_) => self.cannot("log in to", &login_fault(error, &self.user)),
            None => self.cannot("reach", &https::cause(error)),
        }
    }

    pub(crate) fn cannot(&self, act: &str, cause: &str) -> Unanswered {
        Unanswered(format!(
            "cannot {act} the API server at {}: {cause}",
            self.address
        ))
    }

    /// Refuses a response that an API server would not give to an authenticated client.
    pub(crate) fn admit<B>(&self, response: Response<B>) -> Result<Response<B>, Unanswered> {
        let status = response.status();
        let media = response.headers().get(CONTENT_TYPE);
        let is =
            |kind: &str| media.is_some_and(|media| media.as_bytes().starts_with(kind.as_bytes()));
        match status {
            StatusCode::UNAUTHORIZED => Err(self.cannot(
                "log in to",
                "it does not accept the credentials, which may have expired (HTTP 401)",
            )),
            // An API server answers in plain text for a group that it does not have.
            StatusCode::NOT_FOUND => Ok(response),
            _ if media.is_none()
                || is("application/json")
                || status.is_success() && !is("text/html") =>
            {
                Ok(response)
            }
            StatusCode::BAD_REQUEST if self.address.starts_with("http:") => Err(self.cannot(
                "use",
                "it answers HTTP 400 to plain HTTP, and may need https://",
            )),
            _ => Err(self.cannot(
                "use",
                &format!("it answers HTTP {status}, and not in Kubernetes' JSON"),
            )),
        }
    }
}

/// Explains why `user`'s credentials cannot be obtained.
pub(crate) fn login_fault(error: &(dyn Error + 'static), user: &AuthInfo) -> String {
    let exec = user.exec.as_ref();
    let command = exec
        .and_then(|exec| exec.command.as_deref())
        .unwrap_or_default();
    match (find(error), &user.auth_provider) {
        (Some(_), Some(provider)) => format!(
            "the auth-provider {} gives no token; use an exec plugin in its place",
            provider.name
        ),
        (Some(AuthError::MissingCommand), _) => "the exec plugin has no command".to_owned(),
        (Some(AuthError::AuthExecStart(cause)), _) => {
            let hint = exec.and_then(|exec| exec.install_hint.as_deref());
            let hint = hint
                .map(|hint| format!("\n{}", hint.trim()))
                .unwrap_or_default();
            format!("cannot run the exec plugin {command}: {cause}{hint}")
        }
        (Some(AuthError::AuthExecRun { out, .. }), _) => {
            format!("the exec plugin {command} failed ({})", out.status)
        }
        (Some(_), _) => format!("the exec plugin {command} printed no valid ExecCredential"),
        (None, _) => match find(error) {
            Some(kube::client::RustlsTlsError::AddRootCertificate(_)) => {
                "there is no certificate-authority, and the system has no CA certificates"
                    .to_owned()
            }
            Some(_) => {
                format!("the exec plugin {command} gave a certificate or key that cannot be used")
            }
            None => "a name to impersonate has a line break or a control character".to_owned(),
        },
    }
}

/// Rewords an error from kube, however it is wrapped. Other errors are returned unchanged.
pub(crate) fn explain(error: impl Into<anyhow::Error>) -> anyhow::Error {
    let error = error.into();
    let root: &(dyn Error + 'static) = error.as_ref();
    if let Some(unanswered) = find::<Unanswered>(root) {
        return anyhow!("{unanswered}");
    }
    match (find(root), find(root)) {
        // A webhook's refusal has the same code.
        (Some(kube::Error::Api(status)), _)
            if status.code == 403 && status.message.contains(" in API group ") =>
        {
            anyhow!("{}", status.message).context(Forbidden)
        }
        (Some(kube::Error::Api(status)), _) if status.is_conflict() => {
            Conflict(status.message.clone()).into()
        }
        (Some(kube::Error::Api(status)), _) if status.message.is_empty() => {
            anyhow!("the API server answers HTTP {}", status.code)
        }
        (Some(kube::Error::Api(status)), _) | (_, Some(watcher::Error::WatchError(status))) => {
            anyhow!("{}", status.message)
        }
        (Some(kube::Error::SerdeError(_) | kube::Error::FromUtf8(_)), _) => {
            anyhow!("the API server's answer is not the JSON that Kubernetes sends")
        }
        (Some(other), _) => anyhow!(https::cause(other)),
        _ => error,
    }
}

/// A write failed because another write came between it and its read.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub(crate) struct Conflict(String);

#[cfg(test)]
mod tests {
    use kube::core::Status;

    use super::*;

    #[test]
    fn only_a_lost_race_is_a_conflict() {
        for (reason, is_conflict) in [("Conflict", true), ("AlreadyExists", false)] {
            let status = Status::failure("no", reason).with_code(409);
            let error = explain(kube::Error::Api(status.boxed())).context("cannot patch");
            assert_eq!(error.is::<Conflict>(), is_conflict, "{reason}");
            assert_eq!(format!("{error:#}"), "cannot patch: no");
        }
    }
}

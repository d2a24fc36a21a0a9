//! Who may log in to the API server, and what it records.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use url::Url;

use super::audit_policy::AuditPolicy;
use super::{FileSource, Variable};
use crate::base::scalars::{Certificates, PastedText};

pub(crate) const AUDIT: Variable<Audit> = Variable::control_plane("audit");
pub(crate) const OIDC: Variable<Oidc> = Variable::control_plane("oidc");

/// Lets people log in to the API server with the ID tokens of an OIDC provider.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Oidc {
    /// The provider's `https://` URL, exactly as it appears in the `iss` claim of its tokens.
    #[serde(rename = "issuerURL")]
    #[schemars(with = "String", length(min = 1, max = 512))]
    pub(crate) issuer_url: IssuerUrl,
    /// The client that tokens must be issued for.
    #[serde(rename = "clientID")]
    #[schemars(length(min = 1, max = 256))]
    pub(crate) client_id: PastedText,
    /// The claim that holds the user's name. The default is `sub`.
    #[schemars(length(min = 1, max = 256))]
    pub(crate) username_claim: Option<PastedText>,
    /// The prefix for each user's name, or `-` for no prefix. The default is the issuer URL
    /// followed by `#`, or no prefix if the claim is `email`.
    #[schemars(length(min = 1, max = 256))]
    pub(crate) username_prefix: Option<PastedText>,
    /// The claim with the user's groups.
    #[schemars(length(min = 1, max = 256))]
    pub(crate) groups_claim: Option<PastedText>,
    /// The prefix for each group's name, such as `oidc:`.
    #[schemars(length(min = 1, max = 256))]
    pub(crate) groups_prefix: Option<PastedText>,
    /// Claims that must have exactly these values.
    #[schemars(extend("maxProperties" = 32))]
    pub(crate) required_claims: Option<BTreeMap<String, PastedText>>,
    /// The CAs that signed the provider's certificate, in PEM. They replace the public CAs. EKS
    /// does not support this field.
    #[schemars(length(min = 1, max = 8192))]
    pub(crate) certificate_authority: Option<Certificates>,
}

#[derive(Deserialize)]
#[serde(try_from = "PastedText")]
pub(crate) struct IssuerUrl(pub(crate) PastedText);

impl TryFrom<PastedText> for IssuerUrl {
    type Error = &'static str;

    fn try_from(given: PastedText) -> Result<Self, Self::Error> {
        let text = given.as_str();
        let url = Url::parse(text).ok();
        let url = url.filter(|_| text.starts_with("https://") && !text.contains([' ', '\\']));
        let url = url.ok_or("must be a URL that starts with https://")?;
        if !url.username().is_empty() || url.password().is_some() || text.contains(['?', '#']) {
            return Err("must not have a login, a query or a fragment");
        }
        if url.path().ends_with("/.well-known/openid-configuration") {
            return Err("must end before /.well-known/openid-configuration");
        }
        Ok(Self(given))
    }
}

/// Changes the API server's audit log, which is on even if this variable is not set.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct Audit {
    /// The text of a `Policy` in `audit.k8s.io/v1`. It replaces the policy of topopatch or of the
    /// class.
    #[schemars(with = "Option<String>", length(min = 1, max = 10240))]
    pub(crate) policy: Option<AuditPolicy>,
    pub(crate) retention: Option<Retention>,
    pub(crate) webhook: Option<AuditWebhook>,
}

/// How much of the log stays on each control plane machine.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct Retention {
    /// The number of days to keep old log files.
    #[schemars(range(min = 1))]
    #[serde(rename = "maxAge")]
    pub(crate) days: Option<i32>,
    /// The number of old log files to keep.
    #[schemars(range(min = 1))]
    #[serde(rename = "maxBackup")]
    pub(crate) files: Option<i32>,
    /// The size in megabytes at which the log is rotated.
    #[schemars(range(min = 1))]
    #[serde(rename = "maxSize")]
    pub(crate) megabytes: Option<i32>,
}

/// Also sends the events to a server, which a kubeconfig in a Secret describes.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct AuditWebhook {
    pub(crate) config_from: FileSource,
    /// Whether a request waits for its event to be sent. By default, events are sent in batches.
    pub(crate) mode: Option<AuditMode>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum AuditMode {
    Batch,
    Blocking,
    BlockingStrict,
}

//! Prism Central answers, and accepts the login. Every other question for it waits for this one.

use base64::prelude::{BASE64_STANDARD, Engine};
use hyper::StatusCode;
use serde_json::Value;

use crate::analysis::preflight::question::{Check, Objection, Subject};
use crate::analysis::preflight::site::{Field, Origin, Site};
use crate::analysis::preflight::sources::Sources;
use crate::base::finding::{Code, ObjectId, Owner};
use crate::base::json::text;
use crate::clients::fence::{Address, Failure, Fence, Trust};
use crate::clients::prism::entities::Element;
use crate::clients::prism::{Login, Prism};
use crate::engine::variables::nutanix::DEFAULT_PORT;
use crate::resources::secrets::PrismLogin;

pub(crate) const LOGIN: Code = Code::error(
    "prism-login",
    "There is no usable login for Prism Central, or Prism Central refuses the login. Repeated \
     failures lock the account, so `topopatch preflight` does not try that account again.",
);

pub(crate) const UNREACHABLE: Code = Code::error(
    "prism-unreachable",
    "`topopatch preflight` cannot reach Prism Central, cannot verify its certificate, or is not \
     allowed to call its address. The webhook gives the warning `not-checked` instead.",
);

pub(crate) const CHECK: Check = Check {
    noun: "login",
    codes: &[&LOGIN, &UNREACHABLE],
    caren: Some("NutanixCredentials"),
    needs: None,
};

/// The Prism Central that a NutanixCluster names.
pub(crate) struct Target {
    pub(crate) subject: Subject,
    pub(crate) address: Option<Address>,
    pub(crate) address_origin: Origin,
    secret: Option<ObjectId>,
    is_insecure: bool,
    /// PEM text, or the ConfigMap that holds it.
    bundle: Result<String, ObjectId>,
}

/// All that a client needs.
pub(crate) struct Access {
    pub(crate) address: Address,
    pub(crate) trust: Trust,
    pub(crate) login: Login,
}

impl Target {
    pub(crate) fn of(site: &Site, sources: &Sources) -> Option<Self> {
        let prism = site.nutanix.as_ref()?.at("prismCentral");
        let object = |kind, reference: &Field| {
            let id = site.neighbour(kind, reference.at("name").text()?);
            let namespace = reference.at("namespace").text().map(str::to_owned);
            Some(ObjectId {
                namespace: namespace.unwrap_or(id.namespace),
                ..id
            })
        };
        let (host, port) = (
            prism.at("address"),
            prism.value["port"].as_u64().unwrap_or(DEFAULT_PORT.into()),
        );
        let address = match host.text() {
            Some(host) => port
                .try_into()
                .ok()
                .and_then(|port| Address::new(host, port)),
            // The provider then uses the Prism Central that it was installed with.
            None => sources.environment.map(|given| given.address.clone()),
        };
        let (credentials, bundle) = (prism.at("credentialRef"), prism.at("additionalTrustBundle"));
        let secret = object("Secret", &credentials);
        let at = address.as_ref().map(|address| format!(" at {address}"));
        let with = secret
            .as_ref()
            .map(|secret| format!(" with the Secret {:?}", secret.name));
        let words = format!(
            "the login to Prism Central{}{}",
            at.unwrap_or_default(),
            with.unwrap_or_default()
        );
        Some(Self {
            subject: Subject {
                detail: prism.value.to_string(),
                ..CHECK.subject(words, &credentials.at("name").origin, &Owner::Cluster)
            },
            address,
            address_origin: host.origin,
            secret,
            is_insecure: prism.value["insecure"] == true,
            bundle: match object("ConfigMap", &bundle)
                .filter(|_| bundle.value["kind"] == "ConfigMap")
            {
                Some(id) => Err(id),
                None => Ok(format!(
                    "{}\n{}",
                    text(&bundle.value["data"]),
                    decoded(site.config("addons.ccm.additionalTrustBundle").value)
                )),
            },
        })
    }

    /// No Secret is read for an address that may not be called.
    pub(crate) async fn access(
        &self,
        fence: &Fence,
        sources: &Sources<'_>,
    ) -> Result<Access, Objection> {
        let no_address =
            || Objection::unchecked("the NutanixCluster has no valid prismCentral.address");
        let address = self.address.clone().ok_or_else(no_address)?;
        fence
            .admit(&address, self.is_insecure)
            .map_err(|failure| sources.fenced(&failure))?;
        let given = sources.environment.filter(|given| given.address == address);
        let secret = match &self.secret {
            Some(id) => sources.secret(id).await?.map(|secret| (id, secret)),
            None => None,
        };
        let login = match (secret, given.and_then(|given| given.login.clone())) {
            (Some((id, secret)), _) => login_in(&secret).map_err(|fault| {
                Objection::fault(&LOGIN, format!("the Secret {:?} {fault}", id.name))
            })?,
            (None, Some(login)) => login,
            (None, None) => return Err(sources.no_login(self.secret.as_ref(), &address)),
        };
        let trust = if self.is_insecure || given.is_some_and(|given| given.is_insecure) {
            Trust::Insecure
        } else {
            let further = given.map_or("", |given| &given.bundle);
            Trust::Bundle(format!("{}\n{further}", self.bundle(sources).await?))
        };
        Ok(Access {
            address,
            trust,
            login,
        })
    }

    async fn bundle(&self, sources: &Sources<'_>) -> Result<String, Objection> {
        let id = match &self.bundle {
            Ok(pem) => return Ok(pem.clone()),
            Err(id) => id,
        };
        let map = sources
            .object("v1", id)
            .await?
            .ok_or_else(|| sources.absent(id))?;
        Ok(format!(
            "{}{}",
            text(&map["data"]["ca.crt"]),
            decoded(&map["binaryData"]["ca.crt"])
        ))
    }
}

fn decoded(base64: &Value) -> String {
    String::from_utf8_lossy(&BASE64_STANDARD.decode(text(base64)).unwrap_or_default()).into_owned()
}

fn login_in(secret: &Value) -> Result<Login, &'static str> {
    let PrismLogin {
        username, fields, ..
    } = PrismLogin::of(secret)?;
    let login = match username {
        Some(_) => Login::basic(text(&fields["username"]), text(&fields["password"])),
        None => Login::api_key(text(&fields["apiKey"])),
    };
    login.ok_or("has an API key that is empty or has a line break")
}

/// Tries the login. An account may lack the right to ask for the version, so a second list counts too.
pub(crate) async fn check(prism: &Prism) -> Result<(), Failure> {
    match prism.domain_managers().await {
        Err(Failure::Status(status)) if matches!(status.as_u16(), 403 | 404) => {
            prism.all::<Element>().await.map(drop)
        }
        first => first.map(drop),
    }
}

/// What a failure that ends all calls means.
pub(crate) fn objection(failure: &Failure, address: &Address) -> Objection {
    let help = match failure {
        Failure::Unauthorized => {
            let message = format!("Prism Central at {address} refuses the login");
            let help = "check the user name and the password, or the API key, and that the account \
                        is not locked";
            return Objection::fault(&LOGIN, message).help(help.to_owned());
        }
        Failure::Status(StatusCode::NOT_FOUND) => {
            Some("check the address, and that Prism Central has version 7.5 or later")
        }
        Failure::Status(StatusCode::FORBIDDEN) => Some("let the account view Prism Elements"),
        Failure::Certificate(_) => Some(
            "the certificate must be valid for this address, and come from a CA of the system or of \
             additionalTrustBundle",
        ),
        _ => None,
    };
    let reason = format!("Prism Central at {address} cannot be used: {failure}");
    Objection::unchecked(reason).help(help.map(str::to_owned))
}

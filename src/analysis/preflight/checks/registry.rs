//! The mirror and each registry answer, and accept their logins.

use url::Url;

use crate::analysis::preflight::question::{Answer, Check, Objection, Subject};
use crate::analysis::preflight::site::Site;
use crate::analysis::preflight::sources::Sources;
use crate::base::finding::{Code, ObjectId, Owner};
use crate::base::scalars::RegistryUrl;
use crate::clients::fence::{Address, Failure, Fence};
use crate::clients::registry::Registry;
use crate::engine::variables::secret_keys::Key;
use crate::resources::secrets::UserSecret;

const CODE: Code = Code::warning(
    "registry-login",
    "The mirror or a registry does not answer, or refuses the login in its Secret. This is only a \
     warning, because nodes may reach the registry over another network or through a proxy.",
);

pub(crate) const CHECK: Check = Check {
    noun: "registry",
    codes: &[&CODE],
    caren: Some("Registry"),
    needs: None,
};

pub(crate) struct Target {
    url: RegistryUrl,
    secret: Option<ObjectId>,
}

pub(crate) fn questions(site: &Site) -> Vec<(Subject, Target)> {
    let entries = site.config("imageRegistries").items();
    let questions = entries
        .chain([site.config("globalImageRegistryMirror")])
        .filter_map(|entry| {
            let (field, secret) = (
                entry.at("url"),
                entry.at("credentials.secretRef.name").text(),
            );
            let url = field
                .text()?
                .parse::<RegistryUrl>()
                .ok()
                .filter(|url| !url.has_wildcard())?;
            let with = secret
                .map(|name| format!(" with the Secret {name:?}"))
                .unwrap_or_default();
            let words = format!(
                "the registry {}{with}",
                url.api_root().trim_end_matches("/v2/")
            );
            let secret = secret.map(|name| site.neighbour("Secret", name));
            Some((
                CHECK.subject(words, &field.origin, &Owner::Cluster),
                Target { url, secret },
            ))
        });
    questions.collect()
}

impl Target {
    /// No Secret is read for a registry that may not be called.
    pub(crate) async fn resolve(
        &self,
        fence: &Fence,
        sources: &Sources<'_>,
    ) -> Result<Registry, Objection> {
        let url = self
            .url
            .api_root()
            .replace("://docker.io/", "://registry-1.docker.io/");
        let parsed = Url::parse(&url)
            .ok()
            .and_then(|url| Some((Address::of(&url)?, url)));
        let (address, url) = parsed.ok_or(Objection::unchecked("its URL is not valid"))?;
        if self.url.is_loopback() && !fence.lists(&address) {
            return Err(Objection::unchecked("it runs on each node"));
        }
        fence
            .admit(&address, false)
            .map_err(|failure| sources.fenced(&failure))?;
        let (mut login, mut ca) = (None, String::new());
        if let Some(id) = &self.secret {
            let secret = sources
                .secret(id)
                .await?
                .ok_or_else(|| sources.absent(id))?;
            let secret = UserSecret::of(&secret);
            let text = |key| secret.text(key).map(str::to_owned);
            login = text(Key::Username).zip(text(Key::Password));
            ca = text(Key::Ca).unwrap_or_default();
        }
        Ok(Registry { url, login, ca })
    }

    pub(crate) fn answer(&self, ping: Result<(), Failure>, sources: &Sources) -> Answer {
        ping.map_err(|failure| match failure {
            Failure::NotListed(_) | Failure::Insecure(_) | Failure::Forbidden => {
                sources.fenced(&failure)
            }
            Failure::OutOfTime | Failure::TooManyCalls => failure.into(),
            _ => {
                let host = self.url.host();
                Objection::fault(
                    &CODE,
                    format!("the registry {host} cannot be used: {failure}"),
                )
            }
        })
    }
}

use serde_json::json;

use crate::base::finding::Finding;
use crate::engine::generators::kubeadm::oidc;
use crate::engine::generators::{Generator, Runs};
use crate::engine::item::Item;
use crate::engine::template::{Target, Template};
use crate::engine::variables::api_server::OIDC;

pub(super) const GENERATOR: Generator = Generator {
    name: "eks-oidc",
    description: "Replaces `oidcIdentityProviderConfig`, keeping only the name and the tags from \
        the class. A custom CA is refused, because EKS trusts only public CAs.",
    runs: Runs::WhenSet,
    reads: &[OIDC.definition],
    targets: &[Target::EKS_CONTROL_PLANE],
    apply,
};

const FIELD: &str = "oidcIdentityProviderConfig";

fn apply(item: &Item, template: &mut Template) -> Result<(), Finding> {
    let Some(given) = item.get(&OIDC) else {
        return Ok(());
    };
    oidc::check(item, given)?;
    if given.certificate_authority.is_some() {
        let message = "cannot be set on EKS, which needs a provider with a public certificate";
        return Err(item.refuse(&OIDC, "certificateAuthority", message));
    }
    let name = format!("{FIELD}.identityProviderConfigName");
    if template.get(&name).is_none() {
        template.set(&name, "oidc")?;
    }
    for (field, value) in [
        ("issuerUrl", json!(given.issuer_url.0)),
        ("clientId", json!(given.client_id)),
        ("usernameClaim", json!(given.username_claim)),
        ("usernamePrefix", json!(given.username_prefix)),
        ("groupsClaim", json!(given.groups_claim)),
        ("groupsPrefix", json!(oidc::groups_prefix(given))),
        (
            "requiredClaims",
            json!(
                given
                    .required_claims
                    .as_ref()
                    .filter(|claims| !claims.is_empty())
            ),
        ),
    ] {
        let path = format!("{FIELD}.{field}");
        template.remove(&path);
        template.set(&path, value)?;
    }
    Ok(())
}

use serde_json::{Value, json};

use super::api_server::{self, ARGS, literal};
use crate::base::finding::{FieldPath, Finding};
use crate::base::json;
use crate::base::scalars::PastedText;
use crate::base::yaml;
use crate::engine::generators::{Generator, Runs};
use crate::engine::item::Item;
use crate::engine::template::{Node, Target, Template, verbatim};
use crate::engine::variables::api_server::{OIDC, Oidc};

pub(crate) const GENERATOR: Generator = Generator {
    name: "oidc",
    description: "From Kubernetes 1.30, writes an `AuthenticationConfiguration` that also refuses \
                  users and groups whose names start with `system:`. Before that, it sets the API \
                  server's `oidc-*` flags. A class that sets up OIDC itself is refused.",
    runs: Runs::WhenSet,
    reads: &[OIDC.definition],
    targets: &[Target::KUBEADM_CONTROL_PLANE],
    apply,
};

const FILE_ARG: &str = "authentication-config";
const CONFIGURATION: &str = "/etc/kubernetes/topopatch/authentication.yaml";
const CA: &str = "/etc/kubernetes/topopatch/oidc-ca.crt";
const ISSUER_ARG: &str = "oidc-issuer-url";
const NO_PREFIX: &str = "-";

fn apply(item: &Item, template: &mut Template) -> Result<(), Finding> {
    let Some(oidc) = item.get(&OIDC) else {
        return Ok(());
    };
    check(item, oidc)?;
    let (mut node, version) = (Node::of(template), item.version()?);
    let is_structured = version.at_least(1, 30);
    let issuer = literal(oidc.issuer_url.0.as_str());
    // The API server takes the file or the flags, and not both.
    let is_taken = node
        .arg(ARGS, FILE_ARG)
        .is_some_and(|path| path != CONFIGURATION)
        || node
            .arg(ARGS, ISSUER_ARG)
            .is_some_and(|url| is_structured || url != issuer);
    if is_taken {
        return Err(item.refuse(
            &OIDC,
            "",
            "cannot be set, because the class sets up OIDC itself",
        ));
    }
    if !is_structured {
        return set_flags(item, oidc, &mut node);
    }
    let document = json!({
        "apiVersion": if version.at_least(1, 34) { "apiserver.config.k8s.io/v1" } else { "apiserver.config.k8s.io/v1beta1" },
        "kind": "AuthenticationConfiguration",
        "jwt": [authenticator(oidc)],
    });
    let content =
        yaml::to_string(&document).map_err(|error| item.refuse(&OIDC, "", error.to_string()))?;
    let path = api_server::expose(&mut node, FILE_ARG, CONFIGURATION)?;
    node.add_file(
        OIDC.definition.path,
        verbatim::file(&path, "0600", &content),
    )?;
    node.set_arg(ARGS, FILE_ARG, CONFIGURATION)
}

/// Refuses settings that no API server accepts, on EKS or elsewhere.
pub(crate) fn check(item: &Item, oidc: &Oidc) -> Result<(), Finding> {
    for (field, prefix) in [
        ("usernamePrefix", &oidc.username_prefix),
        ("groupsPrefix", &oidc.groups_prefix),
    ] {
        if text(prefix.as_ref()).is_some_and(|prefix| prefix.starts_with("system:")) {
            return Err(item.refuse(
                &OIDC,
                field,
                "must not start with system:, which Kubernetes reserves",
            ));
        }
    }
    if oidc.groups_prefix.is_some() && oidc.groups_claim.is_none() {
        return Err(item.refuse(&OIDC, "groupsPrefix", "needs groupsClaim"));
    }
    for claim in oidc.required_claims.iter().flat_map(|claims| claims.keys()) {
        if claim.is_empty() || claim.contains('=') || PastedText::check(claim).is_err() {
            let field = FieldPath::from("requiredClaims").key(claim);
            return Err(item.refuse(&OIDC, field, "must be the name of a claim"));
        }
    }
    Ok(())
}

/// The flags' defaults are written out, so that an upgrade to 1.30 changes no user's name.
fn authenticator(oidc: &Oidc) -> Value {
    let issuer = oidc.issuer_url.0.as_str();
    let claim = text(oidc.username_claim.as_ref()).unwrap_or("sub");
    let prefix = match text(oidc.username_prefix.as_ref()) {
        None if claim != "email" => format!("{issuer}#"),
        None | Some(NO_PREFIX) => String::new(),
        Some(prefix) => prefix.to_owned(),
    };
    let mut jwt = json!({
        "issuer": {"url": issuer, "audiences": [oidc.client_id]},
        "claimMappings": {"username": {"claim": claim, "prefix": prefix}},
        // Whoever can name a group at the provider could otherwise join system:masters.
        "userValidationRules": [{
            "expression": "!user.username.startsWith('system:') && user.groups.all(g, !g.startsWith('system:'))",
            "message": "the prefix system: is reserved",
        }],
    });
    let ca = oidc.certificate_authority.as_ref();
    json::set_some(
        &mut jwt,
        "issuer.certificateAuthority",
        ca.map(|ca| ca.0.concat()),
    );
    if let Some(claim) = &oidc.groups_claim {
        let prefix = groups_prefix(oidc).unwrap_or_default();
        jwt["claimMappings"]["groups"] = json!({"claim": claim, "prefix": prefix});
    }
    if let Some(claims) = oidc
        .required_claims
        .as_ref()
        .filter(|claims| !claims.is_empty())
    {
        let rule = |(claim, value)| json!({"claim": claim, "requiredValue": value});
        jwt["claimValidationRules"] = claims.iter().map(rule).collect();
    }
    jwt
}

fn set_flags(item: &Item, oidc: &Oidc, node: &mut Node) -> Result<(), Finding> {
    if oidc.groups_claim.is_some() && groups_prefix(oidc).is_none() {
        let message =
            "must be set before Kubernetes 1.30, or a token could name the group system:masters";
        return Err(item.refuse(&OIDC, "groupsPrefix", message));
    }
    let claims = oidc.required_claims.iter().flatten();
    let mut claims = claims.map(|(claim, value)| format!("{claim}={}", value.as_str()));
    let required = claims.next();
    if claims.next().is_some() {
        return Err(item.refuse(
            &OIDC,
            "requiredClaims",
            "can have only one claim before Kubernetes 1.30",
        ));
    }
    if let Some(ca) = &oidc.certificate_authority {
        let path = api_server::expose(node, "oidc-ca", CA)?;
        node.add_file(
            OIDC.definition.path,
            verbatim::file(&path, "0644", &ca.0.concat()),
        )?;
        node.set_arg(ARGS, "oidc-ca-file", CA)?;
    }
    for (flag, value) in [
        (ISSUER_ARG, Some(oidc.issuer_url.0.as_str())),
        ("oidc-client-id", Some(oidc.client_id.as_str())),
        ("oidc-username-claim", text(oidc.username_claim.as_ref())),
        ("oidc-username-prefix", text(oidc.username_prefix.as_ref())),
        ("oidc-groups-claim", text(oidc.groups_claim.as_ref())),
        ("oidc-groups-prefix", groups_prefix(oidc)),
        ("oidc-required-claim", required.as_deref()),
    ] {
        if let Some(value) = value {
            node.set_arg(ARGS, flag, &literal(value))?;
        }
    }
    Ok(())
}

/// Kubernetes itself reads a dash as no prefix only for users.
pub(crate) fn groups_prefix(oidc: &Oidc) -> Option<&str> {
    text(oidc.groups_prefix.as_ref()).filter(|prefix| *prefix != NO_PREFIX)
}

fn text(field: Option<&PastedText>) -> Option<&str> {
    field.map(PastedText::as_str)
}

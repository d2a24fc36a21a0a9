//! Validates an audit policy. The API server does not start with a faulty policy. It also ignores a
//! misspelt field, which makes that rule apply to more requests than intended.

use serde::Deserialize;
use serde::de::IgnoredAny;

use crate::base::scalars::is_dns_subdomain;
use crate::base::yaml;

/// The text of a valid audit policy.
#[derive(Deserialize)]
#[serde(try_from = "String")]
pub(crate) struct AuditPolicy(pub(crate) String);

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[expect(dead_code, reason = "reading a field checks its type")]
struct Policy {
    api_version: String,
    kind: String,
    metadata: Option<IgnoredAny>,
    omit_managed_fields: Option<bool>,
    omit_stages: Option<Vec<Stage>>,
    rules: Vec<Rule>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[expect(dead_code, reason = "reading a field checks its type")]
struct Rule {
    level: Level,
    namespaces: Option<Vec<String>>,
    #[serde(rename = "nonResourceURLs")]
    non_resource_urls: Option<Vec<String>>,
    omit_managed_fields: Option<bool>,
    omit_stages: Option<Vec<Stage>>,
    resources: Option<Vec<GroupResources>>,
    user_groups: Option<Vec<String>>,
    users: Option<Vec<String>>,
    verbs: Option<Vec<String>>,
}

#[derive(Deserialize)]
#[serde(
    rename_all = "camelCase",
    deny_unknown_fields,
    expecting = "an object with a group and its resources"
)]
struct GroupResources {
    group: Option<String>,
    resource_names: Option<Vec<String>>,
    resources: Option<Vec<String>>,
}

#[derive(Deserialize)]
enum Level {
    None,
    Metadata,
    Request,
    RequestResponse,
}

#[derive(Deserialize)]
enum Stage {
    RequestReceived,
    ResponseStarted,
    ResponseComplete,
    Panic,
}

impl TryFrom<String> for AuditPolicy {
    type Error = String;

    fn try_from(given: String) -> Result<Self, String> {
        let value =
            yaml::value_from_str(&given).map_err(|error| format!("is not YAML: {error}"))?;
        let policy: Policy = serde_path_to_error::deserialize(value)
            .map_err(|error| format!("is not valid: {error}"))?;
        if policy.api_version != "audit.k8s.io/v1" || policy.kind != "Policy" {
            return Err("must have `apiVersion: audit.k8s.io/v1` and `kind: Policy`".to_owned());
        }
        if policy.rules.is_empty() {
            return Err("must have at least one rule".to_owned());
        }
        match policy
            .rules
            .iter()
            .enumerate()
            .find_map(|(index, rule)| Some((index, rule.fault()?)))
        {
            Some((index, fault)) => Err(format!("is not valid: rules[{index}] {fault}")),
            None => Ok(Self(given)),
        }
    }
}

impl Rule {
    fn fault(&self) -> Option<&'static str> {
        let urls = self.non_resource_urls.as_deref().unwrap_or_default();
        let groups = self.resources.as_deref().unwrap_or_default();
        let has = |list: &Option<Vec<String>>| list.as_ref().is_some_and(|list| !list.is_empty());
        let is_url = |url: &String| {
            url == "*"
                || (url.starts_with('/') && !url.strip_suffix('*').unwrap_or(url).contains('*'))
        };
        let is_group = |of: &GroupResources| {
            of.group
                .as_deref()
                .is_none_or(|name| name.is_empty() || is_dns_subdomain(name))
        };
        if !urls.is_empty() && (!groups.is_empty() || has(&self.namespaces)) {
            Some("has nonResourceURLs together with resources or namespaces")
        } else if !urls.iter().all(is_url) {
            Some("needs nonResourceURLs that start with a slash, and have a * only at their end")
        } else if !groups.iter().all(is_group) {
            Some("needs the name of an API group, without a version or a *")
        } else if groups
            .iter()
            .any(|of| has(&of.resource_names) && !has(&of.resources))
        {
            Some("has resourceNames without resources")
        } else {
            None
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn takes_our_own_policy_and_no_rule_that_the_api_server_refuses() {
        let own = crate::engine::generators::kubeadm::audit_policy::FIRST_POLICY;
        assert!(AuditPolicy::try_from(own.to_owned()).is_ok());
        for rule in [
            "resources: [secrets]",
            "resources: [{group: apps/v1}]",
            "resources: [{resourceNames: [a]}]",
            "resources: [{resource: [a]}]",
            "nonResourceURLs: [healthz]",
            "nonResourceURLs: [/a], namespaces: [a]",
            "omitStages: [Received]",
        ] {
            let policy = format!(
                "{{apiVersion: audit.k8s.io/v1, kind: Policy, rules: [{{level: None, {rule}}}]}}"
            );
            assert!(
                AuditPolicy::try_from(policy).is_err_and(|error| error.contains("rules[0]")),
                "{rule}"
            );
        }
    }
}

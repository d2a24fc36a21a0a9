//! Avoids conflicts with CAREN, and takes over its add-ons when the Cluster's annotation allows
//! that.

use serde_json::Value;

use super::{Lag, Rollout, beside, withheld};
use crate::base::json::{self, items, text};
use crate::capi::Object;
use crate::capi::kind::Kind;
use crate::resources::addons::proxies::{self, ADOPT};
use crate::resources::addons::release::{Release, Role};
use crate::resources::plan::{Observed, Query, Scope, Select, Subject, Write};

/// The prefix of the names of CAREN's handlers that apply add-ons before each upgrade.
const HANDLER: &str = "caren-bcu";
/// A proxy's name is used as a label on its releases, so a proxy with a longer name has no release.
const LONGEST_LABEL: usize = 63;

/// Whether Cluster API still calls CAREN for this Cluster, as it does whatever the class. CAREN
/// would then put its own repository back into a proxy, which uninstalls the release.
pub(super) fn can_act(subject: &Subject, observed: &Observed) -> bool {
    let ask = |query: Query| observed.ask(query.within(Scope::Namespace(String::new())));
    let is_carens = |config: &&Value| {
        let mut handlers = items(&config["status"]["handlers"]).iter();
        handlers.any(|handler| text(&handler["name"]).starts_with(HANDLER))
    };
    let reaches_us = |config: &Value| {
        let selector = &config["spec"]["namespaceSelector"];
        selector.is_null() || json::is_empty(selector) || {
            let namespace = ask(Query::named(Kind::NAMESPACE, &subject.cluster.namespace)).first();
            namespace
                .is_none_or(|namespace| proxies::selects(selector, &proxies::labels(namespace)))
        }
    };
    let configs = ask(Query::new(Kind::EXTENSION_CONFIG, Select::labelled(&[])));
    configs.iter().filter(is_carens).any(reaches_us)
}

pub(super) fn still_active(release: &Release) -> Lag {
    let message =
        "CAREN is still registered for this namespace, and installs its add-ons".to_owned();
    withheld(
        release,
        message,
        "delete CAREN's ExtensionConfig, or take this namespace out of its namespaceSelector",
    )
}

impl<'a> Rollout<'_, 'a> {
    /// Takes over an add-on that has no proxy of ours. `rival` is someone else's proxy that
    /// installs it.
    pub(super) fn take_over(
        &mut self,
        release: &Release,
        rival: Option<&'a Value>,
    ) -> Result<Option<&'a Value>, Lag> {
        let target = self.target(release)?;
        let Some(other) = rival.or_else(|| self.carens_set(release, target)) else {
            return Ok(None);
        };
        let (kind, name) = (Object(other).kind(), Object(other).name());
        let is_allowed = match rival {
            Some(proxy) => {
                !proxies::is_ours(proxy) && proxies::may_adopt(self.subject, proxy, target)
            }
            // A tenant writes the annotation that names the autoscaler's set, so one in another
            // namespace may be another tenant's.
            None => {
                proxies::is_adopting(self.subject)
                    && Object(other).namespace() == self.subject.cluster.namespace
            }
        };
        if !is_allowed {
            let namespace = Object(other).namespace();
            let step = if rival.is_none() && namespace != self.subject.cluster.namespace {
                format!("delete the {kind} {namespace}/{name}")
            } else {
                format!("annotate the Cluster with {ADOPT}=true")
            };
            let help = format!(
                "to let topopatch take over what CAREN installed, {step}; to leave it as it is, set \
                 install: false"
            );
            return Err(withheld(
                release,
                format!("{kind} {name} already installs this add-on"),
                help,
            ));
        }
        if rival.is_some() && name.len() <= LONGEST_LABEL {
            return Ok(rival);
        }
        // Deleting a set leaves what it has applied.
        let deletion = Write::delete(other).in_order_to("take over its add-on");
        self.chain
            .extend((!Object(other).is_deleting()).then_some(deletion));
        Err(Lag::waiting_for(&format!("the deletion of {kind} {name}")))
    }

    fn carens_set(&self, release: &Release, target: &Value) -> Option<&'a Value> {
        let name = match release.role {
            Role::Autoscaler => proxies::carens_autoscaler(self.subject)?,
            _ => format!("{}-{}", release.carens_set?, self.subject.cluster.name),
        };
        beside(
            self.subject,
            self.observed,
            target,
            Query::named(Kind::RESOURCE_SET, &name),
        )
        .first()
    }
}

//! The Secret with the Prism Central account that manages a Cluster's machines.

use std::rc::Rc;

use serde_json::Value;

use super::{Observed, Subject};
use crate::base::finding::{FieldPath, Finding, Owner, Place};
use crate::capi::kind::Kind;
use crate::engine::variables::Config;
use crate::engine::variables::nutanix::PRISM_CENTRAL;
use crate::resources::secrets::{self, PrismLogin};

/// The Secret's name, and the place that sets it.
pub(crate) fn secret(configs: &[Rc<Config>]) -> Option<(&str, Place)> {
    let config = configs
        .iter()
        .find(|config| config.set_by == Owner::Cluster)?;
    let name = &config
        .cluster_value(&PRISM_CENTRAL)?
        .credentials
        .secret_ref
        .name;
    let field = FieldPath::from(PRISM_CENTRAL.definition.path).join("credentials.secretRef.name");
    Some((name, config.place(field)))
}

/// The Nutanix provider waits for a Secret that is not there yet, so that is no fault.
pub(super) fn check(subject: &Subject, observed: &Observed) -> Option<Finding> {
    let (name, place) = secret(&subject.configs)?;
    let fault = PrismLogin::of(
        observed
            .get(Kind::SECRET, name)
            .filter(|s| !is_left_open(s))?,
    )
    .err()?;
    let help = r#"write credentials as [{"type": "basic_auth", "data": {"prismCentral": {"username": "...", "password": "..."}}}]"#;
    Some(
        secrets::invalid(name, place, fault)
            .help(help)
            .at_admission(),
    )
}

/// In a file, the value may be a variable that is substituted later.
fn is_left_open(secret: &Value) -> bool {
    secrets::entry(secret, PrismLogin::KEY).is_some_and(|value| value.starts_with(b"${"))
}

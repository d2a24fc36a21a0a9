//! The values of the user's Secrets that become files on machines.

use serde::Deserialize;
use serde_json::Value;

use super::{ABSENT, DesiredSecret, entry, invalid};
use crate::base::finding::{FieldPath, Finding, Place};
use crate::base::json::items;
use crate::capi::Cluster;
use crate::engine::variables::api_server::AUDIT;
use crate::engine::variables::host::FILES;
use crate::engine::variables::pool::POOL_CONFIG;
use crate::engine::variables::{FileSource, Root, Section};

/// A value that a variable names.
pub(crate) struct SecretFile {
    pub(crate) source: FileSource,
    pub(crate) place: Place,
}

/// The Secret values that the Cluster's variables and overrides name.
pub(crate) fn named(cluster: &Value) -> Vec<SecretFile> {
    let mut found = Vec::new();
    for (owner, list) in Cluster(cluster).variable_lists() {
        for (name, value) in list.iter() {
            let section = match name {
                _ if name == Root::Cluster.name() => Section::ControlPlane,
                _ if name == Root::Worker.name() || name == POOL_CONFIG => Section::Worker,
                _ => continue,
            };
            let files = section.field(FILES.definition.path);
            let count = files.find(value).map_or(0, |files| items(files).len());
            let of_files = (0..count).map(|index| files.clone().index(index).key("contentFrom"));
            let of_audit = section
                .field(AUDIT.definition.path)
                .join("webhook.configFrom");
            found.extend(of_files.chain([of_audit]).filter_map(|field: FieldPath| {
                Some(SecretFile {
                    source: FileSource::deserialize(field.find(value)?).ok()?,
                    place: Place::Variable {
                        set_by: owner.clone(),
                        name: name.to_owned(),
                        field: field.join("secret.name"),
                    },
                })
            }));
        }
    }
    found
}

impl SecretFile {
    /// The copy that the patches of `cluster` refer to. `secret` is the user's.
    pub(crate) fn copy(
        &self,
        cluster: &str,
        secret: Option<&Value>,
    ) -> Result<DesiredSecret, Finding> {
        let wanted = &self.source.secret;
        let refuse = |fault: &str| invalid(&wanted.name, self.place.clone(), fault);
        let content = entry(secret.ok_or_else(|| refuse(ABSENT))?, &wanted.key);
        let content = content.ok_or_else(|| refuse(&format!("has no key {:?}", wanted.key)))?;
        Ok(DesiredSecret::file(self.source.copy(cluster), &content))
    }
}

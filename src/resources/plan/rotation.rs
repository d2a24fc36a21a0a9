//! Warns that running machines keep a registry's old password or CA.

use serde_json::Value;

use super::{Kind, Observed, Subject};
use crate::base::finding::{Code, FieldPath, Finding, ObjectId, Place, counted};
use crate::base::json::text;
use crate::engine::generators::containerd::{registries, registry_credentials};
use crate::resources::secrets;

pub(crate) const CREDENTIALS_CHANGED: Code = Code::warning(
    "credentials-changed",
    "A registry's username, password or CA changes. A machine reads those only when it is \
     created, so running machines keep the old ones. Raising \
     `clusterConfig.registryCredentialsRevision` replaces the machines.",
);

/// Warns that `count` machines, or an unknown number, keep the old value of `what`. There is no
/// warning if the count is 0.
pub(crate) fn warning(cluster: ObjectId, count: Option<u64>, what: &str) -> Option<Finding> {
    let machines = match count {
        Some(0) => return None,
        Some(count) => counted(
            usize::try_from(count).unwrap_or(usize::MAX),
            "running machine",
        ),
        None => "the running machines".to_owned(),
    };
    let place = Place::Object {
        id: cluster,
        field: FieldPath::from("spec.topology.variables"),
    };
    let help = "to replace them, raise clusterConfig.registryCredentialsRevision, and keep the \
        old value valid until they are gone";
    let message = format!("{machines} will keep the old {what}");
    Some(CREDENTIALS_CHANGED.at(place, message).help(help))
}

/// A warning if `wanted` takes the place of other logins or of another CA, on a Cluster that has
/// machines.
pub(super) fn check(subject: &Subject, observed: &Observed, wanted: &Value) -> Option<Finding> {
    let (cluster, name) = (&subject.cluster.name, text(&wanted["metadata"]["name"]));
    let what = if name == registry_credentials::secret_name(cluster) {
        "registry logins".to_owned()
    } else {
        let mut named = secrets::references(&subject.cluster, &subject.configs).into_iter();
        let source = named.find(|source| registries::ca_copy(cluster, &source.name) == name)?;
        format!("ca.crt of Secret {}", source.name)
    };
    let existing = observed.get(Kind::SECRET, name)?;
    let mut keys = wanted["stringData"].as_object()?.keys();
    // CAREN lays the same logins out in another way.
    let content = |secret, key| {
        let bytes = secrets::entry(secret, key)?;
        let parsed = serde_json::from_slice::<Value>(&bytes);
        Some(
            parsed
                .map(|response| response["auth"].clone())
                .map_err(|_| bytes),
        )
    };
    keys.find(|key| content(existing, key) != content(wanted, key))?;
    let status = &subject.object["status"];
    let status = status.get("v1beta2").unwrap_or(status);
    let counts = ["controlPlane", "workers"].map(|part| status[part]["replicas"].as_u64());
    let count = counts.into_iter().flatten().sum();
    warning(ObjectId::of(subject.object), Some(count), &what)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::engine::hooks::Extension;
    use crate::resources::plan::{Query, changes};
    use crate::testing::{edit, example};

    #[test]
    fn the_controller_counts_the_machines_that_keep_an_old_password() {
        let extension = Extension::new().unwrap();
        let mut objects = example("nutanix/cluster");
        let registry = json!({"url": "https://hub.example.com", "credentials": {"secretRef": {"name": "hub"}}});
        edit(
            &mut objects,
            "clusterConfig.imageRegistries",
            &json!([registry]),
        );
        let status = json!({"controlPlane": {"replicas": 3}, "workers": {"replicas": 2}});
        edit(&mut objects, "Cluster.status", &status);
        let cluster = objects.iter().find(|o| o["kind"] == "Cluster").unwrap();
        let subject = Subject::new(extension.engine_of("nutanix").unwrap(), cluster);
        let reconcile = |password: &str, made: &[Value]| {
            let login = json!({"username": "u", "password": password});
            let given = json!({"kind": "Secret", "metadata": {"name": "hub"}, "stringData": login});
            let answer = |query: &Query| query.answer_from(made.iter().chain([&given]));
            let found = Observed::settle(|observed| changes(&subject, observed, &[0; 32]), answer);
            let warnings = found
                .findings
                .into_iter()
                .filter(|f| *f.code == CREDENTIALS_CHANGED);
            let written = found
                .chains
                .into_iter()
                .flatten()
                .filter(|write| write.name() != "hub");
            let messages: Vec<_> = warnings.map(|finding| finding.message).collect();
            (
                messages,
                written.map(|write| write.body).collect::<Vec<_>>(),
            )
        };
        let (at_first, made) = reconcile("first", &[]);
        assert_eq!([at_first, reconcile("first", &made).0].concat(), [""; 0]);
        let mut spaced = made.clone();
        let key = registry_credentials::SECRET_KEY;
        for secret in &mut spaced {
            if let Some(logins) = secrets::entry(secret, key) {
                let logins: Value = serde_json::from_slice(&logins).unwrap();
                secret["stringData"] = json!({key: format!("{logins:#}")});
            }
        }
        assert!(spaced != made && reconcile("first", &spaced).0.is_empty());
        let expected = "5 running machines will keep the old registry logins";
        assert_eq!(reconcile("second", &made).0, [expected]);
    }
}

//! Helpers that read any Secret, and that build the metadata of any object created for a Cluster.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use k8s_openapi::jiff::Timestamp;
use serde_json::{Value, json};
use x509_parser::pem::parse_x509_pem;

use crate::capi::labels::CLUSTER_NAME_LABEL;
use crate::engine::variables::ClusterBuiltin;

/// Makes `clusterctl move` take an object along, with or without an owner.
pub(crate) const MOVE_LABEL: &str = "clusterctl.cluster.x-k8s.io/move";

/// The Secret with a cluster's CA, which Cluster API makes once the infrastructure is ready.
pub(crate) fn ca_name(cluster: &str) -> String {
    format!("{cluster}-ca")
}

/// The metadata of any object that is made for a Cluster.
pub(crate) fn metadata(cluster: &ClusterBuiltin, name: &str) -> Value {
    json!({
        "name": name,
        "namespace": cluster.namespace,
        "labels": {CLUSTER_NAME_LABEL: cluster.name, MOVE_LABEL: ""},
    })
}

/// One value of a Secret. As in the API server, `stringData` wins over `data`.
///
/// A value that is not base64 is returned unchanged: in a file it may be encrypted, for example by
/// SOPS, and the key still counts as present.
pub(crate) fn entry(secret: &Value, key: &str) -> Option<Vec<u8>> {
    let decode = |text: &str| {
        let decoded = BASE64_STANDARD.decode(text.replace(['\r', '\n'], ""));
        decoded.unwrap_or_else(|_| text.into())
    };
    let plain = secret["stringData"][key].as_str().map(Vec::from);
    plain.or_else(|| secret["data"][key].as_str().map(decode))
}

/// When the certificate in a Secret's `tls.crt` expires.
pub(crate) fn expiry(secret: &Value) -> Option<Timestamp> {
    let (_, pem) = parse_x509_pem(&entry(secret, "tls.crt")?).ok()?;
    Timestamp::from_second(pem.parse_x509().ok()?.validity().not_after.timestamp()).ok()
}

/// Whether SOPS has encrypted the values in a file.
pub(crate) fn is_encrypted(secret: &Value) -> bool {
    secret.get("sops").is_some()
}

//! The Secret that holds a cluster's encryption key. A patch only refers to it.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;

use crate::engine::variables::control_plane::Cipher;

/// The argument that points the API server at [`configuration`].
pub(crate) const ARG: &str = "encryption-provider-config";
/// The entry of the Secret that holds [`configuration`].
pub(crate) const SECRET_KEY: &str = "config";

const SUFFIX: &str = "-encryption-config";

pub(crate) fn secret_name(cluster: &str) -> String {
    format!("{cluster}{SUFFIX}")
}

/// Returns the name of the Cluster whose encryption key a Secret with this name holds.
pub(crate) fn cluster_of(secret: &str) -> Option<&str> {
    secret.strip_suffix(SUFFIX)
}

/// The API server's `EncryptionConfiguration`.
///
/// The first provider writes and all of them read, so `identity` keeps what was stored before
/// encryption readable. Base64 needs no escaping inside quotes.
pub(crate) fn configuration(cipher: Cipher, key: &[u8; 32]) -> String {
    let provider = match cipher {
        Cipher::Aescbc => "aescbc",
        Cipher::Secretbox => "secretbox",
    };
    let secret = BASE64_STANDARD.encode(key);
    format!(
        r#"apiVersion: apiserver.config.k8s.io/v1
kind: EncryptionConfiguration
resources:
- resources:
  - secrets
  - configmaps
  providers:
  - {provider}:
      keys:
      - name: key1
        secret: "{secret}"
  - identity: {{}}
"#
    )
}

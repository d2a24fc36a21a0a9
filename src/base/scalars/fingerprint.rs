//! A short name for some content.

use aws_lc_rs::digest::{SHA256, digest};
use data_encoding::HEXLOWER;

/// The first ten hexadecimal digits of the SHA-256 hash. They are part of stored names.
pub(crate) fn fingerprint(content: &[u8]) -> String {
    format!("{:.10}", HEXLOWER.encode(digest(&SHA256, content).as_ref()))
}

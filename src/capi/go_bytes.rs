//! Go writes `[]byte` as a string of padded base64.

use std::io::{self, Write};
use std::sync::Arc;

use base64::Engine;
use base64::write::EncoderWriter;
use serde::{Deserializer, Serializer, de};
use serde_json::ser::Formatter;

use crate::capi::wire::null_as_empty;

/// Prints bytes as Go does. They are most of a response, and as a string they would be searched for
/// characters to escape.
pub(crate) struct Base64;

impl Formatter for Base64 {
    fn write_byte_array<W: Write + ?Sized>(&mut self, to: &mut W, bytes: &[u8]) -> io::Result<()> {
        to.write_all(b"\"")?;
        let mut encoder = EncoderWriter::new(to, engine());
        encoder.write_all(bytes)?;
        encoder.finish()?.write_all(b"\"")
    }
}

/// Leaves the encoding to [`Base64`].
pub(crate) fn serialize<S: Serializer>(bytes: &[u8], to: S) -> Result<S::Ok, S::Error> {
    to.serialize_bytes(bytes)
}

pub(crate) fn deserialize<'de, D: Deserializer<'de>>(from: D) -> Result<Arc<[u8]>, D::Error> {
    let text: String = null_as_empty(from)?;
    let bytes = engine().decode(text).map_err(de::Error::custom)?;
    Ok(bytes.into())
}

fn engine() -> &'static impl Engine {
    std::cfg_select! {
        any(target_arch = "x86_64", target_arch = "aarch64") => {
            use std::sync::LazyLock;

            use base64::engine::{Simd, general_purpose::PAD};

            static SIMD: LazyLock<Simd> = LazyLock::new(|| Simd::standard(PAD));
            &*SIMD
        }
        _ => { &base64::prelude::BASE64_STANDARD }
    }
}

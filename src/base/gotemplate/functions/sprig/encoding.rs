//! Base64, base32 and checksums.

use aws_lc_rs::digest::{self, Algorithm};
use data_encoding::{BASE32, BASE64, Encoding, HEXLOWER};

use crate::base::gotemplate::error::{Fault, Result};
use crate::base::gotemplate::functions::{Call, Function, fixed};
use crate::base::gotemplate::strconv;
use crate::base::gotemplate::value::Value;

pub const FUNCTIONS: &[Function] = &[
    fixed("b64enc", 1, |c| {
        c.heap.string(BASE64.encode(c.str(0)?.as_bytes()))
    }),
    fixed("b64dec", 1, |c| decode(c, &BASE64)),
    fixed("b32enc", 1, |c| {
        c.heap.string(BASE32.encode(c.str(0)?.as_bytes()))
    }),
    fixed("b32dec", 1, |c| decode(c, &BASE32)),
    fixed("sha1sum", 1, |c| hash(c, &digest::SHA1_FOR_LEGACY_USE_ONLY)),
    fixed("sha256sum", 1, |c| hash(c, &digest::SHA256)),
    fixed("sha512sum", 1, |c| hash(c, &digest::SHA512)),
    fixed("adler32sum", 1, |c| {
        c.heap
            .string(adler2::adler32_slice(c.str(0)?.as_bytes()).to_string())
    }),
];

fn hash(call: &Call, algorithm: &'static Algorithm) -> Result<Value> {
    call.heap
        .string(HEXLOWER.encode(digest::digest(algorithm, call.str(0)?.as_bytes()).as_ref()))
}

/// Go skips line breaks and ignores spare bits, but accepts nothing after the padding.
fn decode(call: &Call, encoding: &Encoding) -> Result<Value> {
    call.heap.budget.step(20)?;
    let text = call.str(0)?.replace(['\r', '\n'], "");
    let mut lenient = encoding.specification();
    lenient.check_trailing_bits = false;
    let bytes = lenient
        .encoding()
        .ok()
        .and_then(|encoding| encoding.decode(text.as_bytes()).ok());
    let bytes = bytes
        .filter(|_| !text.trim_end_matches('=').contains('='))
        .ok_or_else(|| {
            Fault::unsupported(
                "malformed input, for which sprig returns its error message as the result",
            )
        })?;
    call.heap.string(strconv::utf8(bytes)?)
}

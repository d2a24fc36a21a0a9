//! Finds credentials in a value by the field that holds it.

use super::address::{in_address, login_end};
use super::credentials::{is_address_key, is_sensitive_key};
use super::harmless::is_harmless;
use super::lines::mask_lines;
use super::{MASK, without};
use crate::engine::variables::sensitive::{self, Holds};

/// How much of a value is masked before any pattern is tried.
#[derive(Clone, Copy)]
pub(super) enum Masking {
    Whole,
    Address,
}

impl Masking {
    /// Chooses the masking for `text` at `keys`. `is_secret` is set if the field's name or its
    /// object marks it as a credential.
    pub(super) fn of(keys: &[String], is_secret: bool, text: &str) -> Option<Self> {
        let name = keys.last().map_or("", String::as_str);
        let is_data = || keys.iter().any(|key| key == "data" || key == "stringData");
        let is_shown = || is_sensitive_key(name) && is_harmless(name, text) && !is_data();
        let has_login = || login_end(text).is_some();
        // Other people's addresses, and ours under a misspelt key.
        let is_named_as_address = || {
            !text.trim_end().contains('\n') && keys.iter().rev().take(2).any(|k| is_address_key(k))
        };
        match sensitive::holds(keys) {
            Some(Holds::Password) => Some(Self::Whole),
            _ if is_secret && !is_shown() => Some(Self::Whole),
            Some(Holds::Url) => Some(Self::Address),
            Some(Holds::Name) => has_login().then_some(Self::Address),
            None => (has_login() && is_named_as_address()).then_some(Self::Address),
        }
    }
}

/// `text`, which is the value at `keys`, without its credentials.
///
/// It keeps its number of lines, so that a line diff can be made before masking and shown after.
pub(crate) fn mask_field(keys: &[String], is_secret: bool, text: &str) -> String {
    let name = keys.last().map_or("", String::as_str);
    match Masking::of(keys, is_secret, text) {
        Some(Masking::Whole) => {
            let lines = text.split('\n');
            let lines = lines.map(|line| if line.is_empty() { line } else { MASK });
            lines.collect::<Vec<_>>().join("\n")
        }
        Some(Masking::Address) => mask_lines(name, &without(text, in_address(text, 0..text.len()))),
        None => mask_lines(name, text),
    }
}

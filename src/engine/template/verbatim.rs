//! Users' files and commands, written so that they reach a node byte for byte.
//!
//! A bootstrap provider pastes a file into a block of YAML, and cloud-init runs the whole document
//! as a Jinja template. nodeadm's commands stand in a MIME part that is declared to be ASCII.

use std::fmt::Write;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use crate::base::scalars::PastedText;

const EVAL: &str = "eval ";
/// After `||`, a `set -e` in the code would have no effect.
const CHECK: &str = "; [ $? -eq 0 ] || exit 1";

/// An entry of `files`. Text that would be altered is encoded in base64.
pub(crate) fn file(path: &str, permissions: &str, content: &str) -> Value {
    let mut file = json!({"path": path, "permissions": permissions});
    if survives_pasting(content) {
        file["content"] = content.into();
    } else if !content.is_empty() {
        file["content"] = BASE64_STANDARD.encode(content).into();
        file["encoding"] = "base64".into();
    }
    file
}

/// A block takes its indentation from its first line, and ends in exactly one line break.
fn survives_pasting(content: &str) -> bool {
    content.strip_suffix('\n').is_some_and(|text| {
        !text.is_empty()
            && text.trim() == text
            && text.chars().all(is_plain)
            && !PastedText::has_jinja(text)
    })
}

/// Shell code that runs `code` in the boot script's own shell, and stops the script if that fails.
pub(crate) fn command(code: &str) -> String {
    let code = code.trim_end_matches('\n');
    let is_simple = |c: char| c.is_ascii_alphanumeric() || " -_./=:,@%+".contains(c);
    if code.chars().all(is_simple) && !code.starts_with('-') {
        return format!("{code} || exit 1");
    }
    let (mut quoted, mut last) = (String::new(), ' ');
    for c in code.chars() {
        match (last, c) {
            (_, '\'') => quoted.push_str(r"'\''"),
            // An empty pair of quotes splits text that would open Jinja or look like a MIME
            // boundary.
            ('{', '{' | '%' | '#') | ('\n', '-') => quoted.extend(['\'', '\'', c]),
            _ if is_plain(c) => quoted.push(c),
            _ => {
                quoted.push_str(r#"'"$(printf '"#);
                for byte in c.to_string().bytes() {
                    let _ = write!(quoted, r"\{byte:03o}");
                }
                quoted.push_str(r#"')"'"#);
            }
        }
        last = c;
    }
    format!("{EVAL}'{quoted}'{CHECK}")
}

/// The code that [`command`] has quoted, if `line` is such a command.
pub(crate) fn code_in(line: &str) -> Option<String> {
    shlex::split(line.strip_prefix(EVAL)?.strip_suffix(CHECK)?)?.pop()
}

fn is_plain(c: char) -> bool {
    c.is_ascii_graphic() || " \t\n".contains(c)
}

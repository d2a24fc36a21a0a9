//! A marker is planted in every place that may hold a credential, and is found in no output.

mod declared;
mod outputs;
mod planted;
mod source_lines;

use base64::prelude::{BASE64_STANDARD, Engine};
use fastrand::Rng;

use crate::engine::variables::sensitive::Holds;

/// It repeats after three bytes, so that base64 has only three spellings of it.
const MARKER: &str = "zqjzqjzqj";

const SCHEMES: [&str; 5] = ["", "", "http://", "https://", "socks5h://"];
const USERS: [&str; 8] = [
    "ops",
    r"CORP\ops",
    "ops@corp.example",
    "o'ps",
    "first last",
    "öps",
    "corp/ops",
    "",
];
const AWKWARD: [&str; 22] = [
    "",
    "@",
    ":",
    "/",
    " ",
    "\"",
    "'",
    "\\",
    "%",
    "%40",
    "#",
    " #",
    "?",
    ",",
    ";",
    "$",
    "}",
    "]",
    ": ",
    "é",
    "://",
    " no_proxy=",
];
const HOSTS: [&str; 4] = [
    "gate.example.com:3128",
    "gate",
    "[2001:db8::1]:8080",
    "192.0.2.9/v2",
];

fn pick<'a>(options: &[&'a str], rng: &mut Rng) -> &'a str {
    rng.choice(options).unwrap()
}

fn password(rng: &mut Rng) -> String {
    let [a, b, c] = [(); 3].map(|()| pick(&AWKWARD, rng));
    format!("{a}{MARKER}{b}{MARKER}{c}")
}

/// A value for a field that `holds` it.
fn credential(holds: Holds, rng: &mut Rng) -> String {
    let (password, user) = (password(rng), pick(&USERS, rng));
    let (scheme, host) = (pick(&SCHEMES, rng), pick(&HOSTS, rng));
    match (holds, rng.u8(..8)) {
        (Holds::Password, 0) => format!("$6$salt${MARKER}"),
        (Holds::Password, _) => password,
        (Holds::Url, 0) => format!("{scheme}gate:3128:ops:{MARKER}"),
        (Holds::Url, 1) => format!("{scheme}{host}?ticket={MARKER}"),
        (_, 2) => format!("{scheme}{MARKER}@{host}"),
        _ => format!("{scheme}{user}:{password}@{host}"),
    }
}

#[track_caller]
fn assert_clean(what: &str, text: &str) {
    let encoded = (0..3).map(|shift| BASE64_STANDARD.encode(&MARKER[shift..shift + 6]));
    for spelling in encoded.chain([MARKER[..6].to_owned()]) {
        let line = text.lines().find(|line| line.contains(&spelling));
        assert_eq!(line, None, "{what} shows a credential");
    }
}

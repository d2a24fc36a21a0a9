//! Escapes text from the input, so that it cannot control a terminal or a CI runner.

/// `text` on one line, with each character that a terminal obeys or hides written as an escape.
///
/// Line breaks are escaped too, because a CI runner treats a line that starts with `::` as a
/// command. A runner also accepts the older form `##[name]` anywhere in a line.
pub(crate) fn plain(text: &str) -> String {
    let is_invisible = |c| matches!(c, '\u{200b}'..='\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{feff}');
    let mut shown = String::with_capacity(text.len());
    for c in text.chars() {
        if (c.is_control() && c != '\t') || is_invisible(c) || (c == '[' && shown.ends_with("##")) {
            shown.extend((c == '[').then_some('\\'));
            shown.extend(c.escape_default());
        } else {
            shown.push(c);
        }
    }
    shown
}

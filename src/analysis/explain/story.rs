//! Prints the whole history of single fields, newest edit first.

use similar::{Algorithm, ChangeTag, capture_diff_slices};

use super::shown::{as_block, bare, in_line, safe};
use super::{DIM, Subject};
use crate::analysis::provenance::{Author, Cause, Field};
use crate::base::finding::Place;
use crate::input::report::plain;

pub(super) fn of(subject: &Subject, fields: &[&Field]) -> String {
    let mut lines = Vec::new();
    for field in fields {
        let name = field.entries.last().and_then(|entry| entry.name.as_ref());
        let name = name.map_or_else(String::new, |name| {
            format!(" {DIM}(in {}){DIM:#}", plain(name))
        });
        lines.push(format!("{}{name}", plain(&field.path.to_string())));
        let mut newer = None;
        for (age, edit) in field.history.iter().rev().enumerate() {
            let value = edit.value.as_ref();
            let value = value.map(|value| safe(subject.blamed, field, value));
            let verb = if age == 0 { "is" } else { "was" };
            let shown = value.as_ref().map_or("removed".to_owned(), in_line);
            lines.push(format!("  {verb} {shown}"));
            lines.extend(cause(subject, &edit.cause));
            let text = value.as_ref().and_then(as_block).zip(edit.value.as_ref());
            let text = text.and_then(|(shown, value)| {
                Some(Text::new(
                    shown,
                    bare(subject.blamed, field, value).as_str()?,
                ))
            });
            lines.extend(text.iter().flat_map(|text| block(text, newer.as_ref())));
            newer = text;
        }
    }
    lines.join("\n") + "\n"
}

fn cause(subject: &Subject, cause: &Cause) -> Vec<String> {
    let line = |text: String, place: Option<&Place>| {
        let cluster = Some(&subject.blame.cluster);
        let location = place.and_then(|place| subject.locator.locate(place, cluster));
        let at = location.map(|at| format!(" at {at}"));
        format!("    {}", plain(&(text + &at.unwrap_or_default())))
    };
    let author = match cause.author {
        // It says which field it copied.
        Author::Controller => cause.to_string(),
        _ => cause.author.to_string(),
    };
    let inputs = cause.inputs.iter();
    let inputs = inputs.map(|input| line(format!("from {input}"), input.place.as_ref()));
    let by = line(format!("by {author}"), cause.place.as_ref());
    [by].into_iter().chain(inputs).collect()
}

/// The lines of a text.
struct Text {
    shown: Vec<String>,
    /// The unmasked lines, because masked lines would hide a changed password.
    compared: Vec<String>,
}

impl Text {
    fn new(shown: &str, bare: &str) -> Self {
        let [shown, bare] = [shown, bare].map(|text| text.split_inclusive('\n'));
        let compared = shown.clone().zip(bare.chain(std::iter::repeat("")));
        Self {
            compared: compared.map(|(_, bare)| bare.to_owned()).collect(),
            shown: shown.map(|line| line.trim_end().to_owned()).collect(),
        }
    }
}

/// Formats all of `text`, or only its differences from the `newer` text that is printed above it.
fn block(text: &Text, newer: Option<&Text>) -> Vec<String> {
    let line = |sign, text: &str| format!("    {sign} {}", plain(text)).trim_end().to_owned();
    let Some(newer) = newer else {
        return text.shown.iter().map(|text| line('|', text)).collect();
    };
    let diff = capture_diff_slices(Algorithm::Myers, &text.compared, &newer.compared);
    let changes = diff
        .iter()
        .flat_map(|op| op.iter_changes(&text.shown, &newer.shown));
    let changes = changes.filter_map(|change: similar::Change<String>| {
        let sign = match change.tag() {
            ChangeTag::Equal => return None,
            ChangeTag::Delete => '-',
            ChangeTag::Insert => '+',
        };
        Some(line(sign, &change.value()))
    });
    changes.collect()
}

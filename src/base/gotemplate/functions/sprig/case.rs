//! Changing case, of letters and of identifiers.

use crate::base::gotemplate::error::{Fault, Result};
use crate::base::gotemplate::functions::{Call, Function, fixed};
use crate::base::gotemplate::unicode::{
    is_lower, is_title, is_upper, is_word, to_lower, to_title, to_upper,
};
use crate::base::gotemplate::value::Value;

pub const FUNCTIONS: &[Function] = &[
    fixed("upper", 1, |c| map(c, |_, c| to_upper(c))),
    fixed("lower", 1, |c| map(c, |_, c| to_lower(c))),
    fixed("title", 1, |c| {
        map(c, |before, c| {
            let starts_word = before.is_whitespace() || before.is_ascii() && !is_word(before);
            if starts_word { to_title(c) } else { c }
        })
    }),
    fixed("untitle", 1, |c| {
        map(c, |before, c| {
            if before.is_whitespace() {
                to_lower(c)
            } else {
                c
            }
        })
    }),
    fixed("swapcase", 1, |c| {
        map(c, |before, c| match c {
            _ if is_upper(c) || is_title(c) => to_lower(c),
            _ if !is_lower(c) => c,
            _ if before.is_whitespace() => to_title(c),
            _ => to_upper(c),
        })
    }),
    fixed("camelcase", 1, |c| c.heap.string(camel_case(paid_text(c)?))),
    fixed("snakecase", 1, |c| {
        c.heap.string(separate(paid_text(c)?, '_')?)
    }),
    fixed("kebabcase", 1, |c| {
        c.heap.string(separate(paid_text(c)?, '-')?)
    }),
];

/// Reads the argument and charges the budget extra, because each character takes several look-ups.
fn paid_text<'a>(call: &Call<'a>) -> Result<&'a str> {
    let text = call.str(0)?;
    call.heap.budget.step(text.len() / 4)?;
    Ok(text)
}

/// Maps each character, given the character before it. The first character is given a space.
fn map(call: &Call, change: fn(char, char) -> char) -> Result<Value> {
    let text = paid_text(call)?;
    let before = std::iter::once(' ').chain(text.chars());
    call.heap.string(
        before
            .zip(text.chars())
            .map(|(before, c)| change(before, c))
            .collect::<String>(),
    )
}

fn is_connector(c: char) -> bool {
    c == '-' || c == '_' || c.is_whitespace()
}

fn camel_case(text: &str) -> String {
    let words = text.trim_start_matches(is_connector);
    let mut out = text[..text.len() - words.len()].to_owned();
    if words.is_empty() {
        // Sprig doubles the last character of a text that has no word.
        out.extend(text.chars().next_back());
    }
    let (mut starts_word, mut in_capitals) = (true, false);
    let mut chars = words.chars().peekable();
    while let Some(c) = chars.next() {
        if is_connector(c) {
            out.extend(
                chars
                    .peek()
                    .is_none_or(|&next| is_connector(next))
                    .then_some(c),
            );
        } else if starts_word {
            in_capitals = is_upper(c);
            out.push(to_upper(c));
        } else {
            in_capitals &= is_upper(c);
            out.push(if in_capitals { to_lower(c) } else { c });
        }
        starts_word = is_connector(c);
    }
    out
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Word {
    Connector,
    Punctuation,
    Capitalized,
    Lower,
    Number,
    Other,
}

/// Lowers an identifier and puts `connector` between its words.
fn separate(mut rest: &str, connector: char) -> Result<String> {
    use Word::{Connector, Lower, Number, Punctuation};

    if !rest.is_ascii() {
        return Err(Fault::unsupported(
            "finding the words of text that is not ASCII",
        ));
    }
    let mut out = String::new();
    // A number binds the lower-case letters and numbers that follow it, as in `http_2xx`.
    let (mut previous, mut after_number) = (Connector, false);
    while let Some((kind, length)) = first_word(rest) {
        let (word, after) = rest.split_at(length);
        let is_new_word = match (previous, kind) {
            (Connector | Punctuation, _) | (_, Connector | Punctuation) => false,
            (_, Lower | Number) if after_number => false,
            (_, Number) => after.starts_with(is_lower),
            _ => true,
        };
        out.extend(is_new_word.then_some(connector));
        out.extend(word.chars().map(|c| {
            if kind == Connector {
                connector
            } else {
                to_lower(c)
            }
        }));
        after_number = kind == Number || after_number && kind == Lower;
        (previous, rest) = (kind, after);
    }
    Ok(out)
}

fn first_word(text: &str) -> Option<(Word, usize)> {
    let is_punctuation = |c: char| c.is_ascii_punctuation() && !"$+<=>^`|~".contains(c);
    let run = |belongs: &dyn Fn(char) -> bool| {
        text[1..]
            .find(|c| !belongs(c))
            .map_or(text.len(), |at| at + 1)
    };
    Some(match text.chars().next()? {
        c if is_connector(c) => (Word::Connector, run(&is_connector)),
        c if is_punctuation(c) => (Word::Punctuation, run(&is_punctuation)),
        'a'..='z' => (Word::Lower, run(&is_lower)),
        '0'..='9' => (Word::Number, run(&|c| c.is_ascii_digit())),
        'A'..='Z' => match run(&is_upper) {
            1 => (Word::Capitalized, run(&is_lower)),
            // In `HTTPServer`, the last capital starts the next word.
            end => (
                Word::Capitalized,
                end - usize::from(text[end..].starts_with(is_lower)),
            ),
        },
        _ => (
            Word::Other,
            run(&|c| !is_connector(c) && !is_punctuation(c) && !is_word(c)),
        ),
    })
}

//! Files of `NAME=value` lines, in the part of the syntax that shells and dotenv readers share.
//!
//! dotenvy would fill a `$` in a password from the process's environment without warning. Here, any
//! syntax that readers disagree on is an error.

use super::super::problem::INVALID_SYNTAX;
use super::{Problem, Source, Variables, expand};

pub(super) fn read(source: &Source, variables: &mut Variables) -> Result<(), Problem> {
    let mut rest = source.written().trim_start();
    while !rest.is_empty() {
        // No excerpt: any line of such a file may be a credential.
        let offset = source.written().len() - rest.len();
        let here = |problem: Problem| problem.at(source.position(offset));
        if !rest.starts_with('#') {
            let (name, template);
            (name, rest) = assignment(rest).map_err(here)?;
            (template, rest) = value(name, rest).map_err(here)?;
            let value =
                expand::expand(&template, variables).map_err(|(_, fault)| here(fault.problem()))?;
            variables
                .from_files
                .insert(name.to_owned(), value.text().to_owned());
        }
        rest = split_line(rest).1.trim_start();
    }
    Ok(())
}

fn split_line(text: &str) -> (&str, &str) {
    text.split_at(text.find('\n').unwrap_or(text.len()))
}

fn skip_blanks(text: &str) -> &str {
    text.trim_start_matches([' ', '\t'])
}

/// The name, and what follows its `=`.
fn assignment(text: &str) -> Result<(&str, &str), Problem> {
    let exported = text
        .strip_prefix("export")
        .filter(|rest| rest.starts_with([' ', '\t']));
    let text = exported.map_or(text, skip_blanks);
    let name = expand::name_in(text);
    match skip_blanks(&text[name.len()..]).strip_prefix('=') {
        Some(rest) if !name.is_empty() => Ok((name, rest)),
        _ => Err(INVALID_SYNTAX.about("expected `NAME=value`")),
    }
}

/// The value as a template in which a literal `$` is `$$`, and what follows it.
fn value<'a>(name: &str, text: &'a str) -> Result<(String, &'a str), Problem> {
    let invalid = |cause: &str| INVALID_SYNTAX.about(format!("the value of {name} {cause}"));
    let mut characters = skip_blanks(text).chars();
    let quote = characters.next().filter(|c| matches!(c, '"' | '\''));
    if quote.is_none() {
        let line = split_line(text).0;
        let comment = [" #", "\t#"]
            .into_iter()
            .filter_map(|start| line.find(start))
            .min();
        characters = line[..comment.unwrap_or(line.len())].trim().chars();
    }
    let mut template = String::new();
    let rest = loop {
        let next = characters.next();
        let after = characters.as_str();
        match (next, quote) {
            (None, None) => break split_line(text).1,
            (None, Some(_)) => return Err(invalid("has no closing quote")),
            _ if next == quote => break after,
            (Some('$'), Some('\'')) => template.push_str("$$"),
            (Some('$'), _) if !after.starts_with('{') => {
                return Err(invalid("holds a `$` that a shell would expand")
                    .help("put it in single quotes, or write `${NAME}` for another variable"));
            }
            (Some('\\'), Some('"')) if after.starts_with(['"', '\\', '$']) => {
                template.extend(after.starts_with('$').then_some('$'));
                template.extend(characters.next());
            }
            (Some(other), _) => template.push(other),
        }
    };
    let trailer = split_line(rest).0.trim();
    if trailer.is_empty() || trailer.starts_with('#') {
        Ok((template, rest))
    } else {
        Err(invalid("has more text after its closing quote"))
    }
}

//! Finds the credentials in a parsed document, so that an excerpt also masks those on the same line
//! as the reported field.

use std::ops::Range;

use super::address::{in_address, login_end};
use super::credentials::is_sensitive_key;
use super::fields::Masking;
use crate::base::openapi::may_be_credential;
use crate::base::yaml::Node;
use crate::engine::variables::sensitive;
use crate::input::files::documents::Document;
use crate::input::files::source::Source;

/// The bytes of the written file to mask. An alias has its anchor's span, so an anchor is masked
/// if any field that repeats it is.
pub(in crate::input::files) fn credentials_of(
    source: &Source,
    document: &Document,
    root: &Node,
) -> Vec<Range<usize>> {
    let mut walk = Walk {
        source,
        text: document.text(source),
        start: document.span.start,
        keys: Vec::new(),
        found: Vec::new(),
    };
    walk.node(root, Secrecy::None);
    walk.found
}

/// What a value's path says about whether it is a credential.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Secrecy {
    None,
    /// Its key, or its sibling `name`, suggests a credential.
    Named,
    /// It is in a Secret's data.
    Data,
}

struct Walk<'a> {
    source: &'a Source,
    text: &'a str,
    /// The document's offset in its source.
    start: usize,
    keys: Vec<String>,
    found: Vec<Range<usize>>,
}

impl Walk<'_> {
    fn node(&mut self, node: &Node, secrecy: Secrecy) {
        if node.is_scalar() {
            return self.scalar(node, secrecy);
        }
        for item in node.items() {
            self.node(item, secrecy);
        }
        let text = self.text;
        let string = |key| node.entry(text, key)?.1.to_key(text).ok();
        // Where the last entry that has a value starts that value.
        let mut last_value = None;
        for (key, value) in node.entries(text).unwrap_or_default() {
            let name = key.to_key(text).unwrap_or_default();
            let is_null = value.is_scalar() && value.to_key(text).is_err();
            if !is_null {
                last_value = value.is_scalar().then_some(value.span.start);
            }
            if may_be_credential(&name) {
                let start = last_value.filter(|_| is_null).unwrap_or(key.span.start);
                self.found.push(self.written(start..key.span.end));
            }
            // A value that ends in a colon, or stands in braces, is read as a key.
            if sensitive::holds(&self.keys).is_some() {
                self.scalar(key, Secrecy::None);
            }
            let is_data = matches!(&*name, "data" | "stringData")
                && string("kind").is_none_or(|kind| kind == "Secret");
            let is_sample = matches!(&*name, "default" | "example" | "enum");
            let label = (name == "value").then(|| string("name")).flatten();
            let label = label.unwrap_or(name);
            let inner = match secrecy {
                _ if is_data || secrecy == Secrecy::Data => Secrecy::Data,
                Secrecy::Named if is_sample => Secrecy::Named,
                _ if is_sensitive_key(&label) => Secrecy::Named,
                _ => Secrecy::None,
            };
            self.keys.push(label);
            self.node(value, inner);
            self.keys.pop();
        }
    }

    fn scalar(&mut self, node: &Node, secrecy: Secrecy) {
        let value = node.to_key(self.text).unwrap_or_default();
        let (file, mut span) = (self.source.written(), self.written(node.span.clone()));
        let line = self.source.line_at(span.end).1;
        // An absent value has no text, and the parser may place it behind its comment.
        if span.is_empty()
            && let Some(at) = file[line.clone()].find(" #")
        {
            span = line.start + at + 1..line.start + at + 1;
        }
        // Without quotes, the rest of a password that holds ` #` is a comment.
        let comment = file[span.end..line.end].trim_start().strip_prefix('#');
        let with_comment = span.start..comment.map_or(span.end, |_| line.end);
        // An escape may hide an `@` from the file, and a substitution may keep one from the value.
        let spellings = [&value, &file[with_comment.clone()]].into_iter();
        let mut maskings =
            spellings.filter_map(|text| Masking::of(&self.keys, secrecy != Secrecy::None, text));
        match maskings.next() {
            Some(Masking::Address) if comment.and_then(login_end).is_none() => {
                // Between brackets, a comma in a login starts another item.
                let before = &file[..span.start];
                let is_torn = before.ends_with(',') && value.contains('@');
                let first = is_torn.then(|| before.rfind([' ', '\n', '[', '"']));
                self.found
                    .extend(first.flatten().map(|at| at + 1..span.start));
                self.found.extend(in_address(file, span));
            }
            Some(_) => self.found.push(with_comment),
            None => {}
        }
    }

    fn written(&self, span: Range<usize>) -> Range<usize> {
        (self.source).to_written(self.start + span.start..self.start + span.end)
    }
}

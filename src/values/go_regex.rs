//! The syntax of Go's regular expressions, for programs that we hand one to.

use std::convert::Infallible;

use regex_syntax::ast::parse::Parser;
use regex_syntax::ast::{self, Ast, ErrorKind, RepetitionKind, RepetitionRange};

/// The highest count that Go allows in `{n,m}`.
const MAX_REPEAT: u32 = 1000;

/// Says why Go would refuse `pattern`.
///
/// Both languages follow RE2, so Rust's parser decides, apart from the differences named here.
pub(crate) fn check_go_regex(pattern: &str) -> Result<(), String> {
    match Parser::new().parse(pattern) {
        Ok(tree) => match ast::visit(&tree, GoLimits(None)) {
            Ok(Some(reason)) => Err(reason.to_owned()),
            Ok(None) => Ok(()),
        },
        Err(error) => match error.kind() {
            // Go reads a brace that starts no count as text, and quotes text with `\Q...\E`.
            ErrorKind::RepetitionCountDecimalEmpty | ErrorKind::RepetitionCountUnclosed => Ok(()),
            ErrorKind::EscapeUnrecognized if pattern.contains(r"\Q") => Ok(()),
            kind => Err(kind.to_string()),
        },
    }
}

/// Finds what Rust accepts and Go does not.
struct GoLimits(Option<&'static str>);

impl ast::Visitor for GoLimits {
    type Output = Option<&'static str>;
    type Err = Infallible;

    fn finish(self) -> Result<Self::Output, Self::Err> {
        Ok(self.0)
    }

    fn visit_pre(&mut self, node: &Ast) -> Result<(), Self::Err> {
        let Ast::Repetition(repetition) = node else {
            return Ok(());
        };
        if matches!(*repetition.ast, Ast::Repetition(_)) {
            self.0 = Some("one repetition operator follows another");
        }
        if let RepetitionKind::Range(
            RepetitionRange::Exactly(count)
            | RepetitionRange::AtLeast(count)
            | RepetitionRange::Bounded(_, count),
        ) = repetition.op.kind
            && count > MAX_REPEAT
        {
            self.0 = Some("a repetition count is above 1000");
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn accepts_what_go_accepts() {
        for pattern in ["os-1.34.1-*", "^a.*?b$", "a{1000}", "a{b}", r"\Qa+\E"] {
            assert_eq!(check_go_regex(pattern), Ok(()), "{pattern}");
        }
    }

    #[test]
    fn rejects_what_go_rejects() {
        for pattern in ["*-os", "os-(", "os-[a", "os-**", "a{1001}", "(?=a)"] {
            assert!(check_go_regex(pattern).is_err(), "{pattern}");
        }
    }
}

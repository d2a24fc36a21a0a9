//! Go's [`text/template`], with the [sprig] functions that Cluster API offers to inline patches.
//!
//! A render gives what Go gives, or fails where Go fails, or fails with a message that names what
//! is not supported. It never gives different text. `docs/reference/go-templates.md` lists the
//! gaps and limits, and `tests/gotemplate/run` compares the module with real Go.
//!
//! # Why not `gtmpl-ng`
//!
//! Its value type cannot express what sprig's results depend on, and its parser is private:
//!
//! - Maps are owned values and functions take `&[Value]`, so `set` and `merge` cannot change the
//!   dict that a variable holds.
//! - There is no `int` beside `int64`, no typed or nil slice and no value with methods. Those
//!   decide which calls Go refuses, what `toJson` prints and what `semver` returns.
//! - It prints a float64 of ten million as digits and lets `eq` compare a float with an integer.
//!   Go prints `1e+07` and fails.
//! - A function is a bare `fn`, so it cannot charge its work to the render's budget.
//!
//! [`text/template`]: https://pkg.go.dev/text/template
//! [sprig]: https://masterminds.github.io/sprig/

mod error;
mod exec;
mod format;
mod functions;
mod limits;
mod outline;
mod strconv;
mod syntax;
mod unicode;
mod value;

pub(crate) use error::Error;
pub(crate) use exec::{Misprint, NO_VALUE, Printed};
pub(crate) use outline::Piece;
pub(crate) use strconv::parse_int;

/// A parsed template, which any number of threads can render.
#[derive(Debug)]
pub(crate) struct Template {
    source: Box<str>,
    dialect: Dialect,
    definitions: syntax::Definitions,
}

/// How each Go program that we imitate configures `text/template`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Dialect {
    Plain,
    HelmValues,
    Sprig,
}

impl Template {
    /// Parses a template that has only Go's built-in functions. A missing key is an error, and
    /// an integer in the data is an `int`.
    pub(crate) fn plain(source: &str) -> Result<Self, Error> {
        Self::parse(source, Dialect::Plain)
    }

    /// Like [`Self::plain`], with CAREN's `trimPrefix`, whose arguments are the reverse of sprig's.
    pub(crate) fn helm_values(source: &str) -> Result<Self, Error> {
        Self::parse(source, Dialect::HelmValues)
    }

    /// Parses a template as Cluster API does for an inline patch. It has sprig's hermetic
    /// functions, a missing key prints `<no value>`, and every number in the data is a `float64`.
    pub(crate) fn sprig(source: &str) -> Result<Self, Error> {
        Self::parse(source, Dialect::Sprig)
    }

    /// Renders the template with `data` as its dot. Each render has its own copy of the data, so
    /// `set` and `merge` leave no trace in the next.
    pub(crate) fn render(&self, data: &serde_json::Value) -> Result<String, Error> {
        self.render_noting(data).map(|(text, _)| text)
    }

    /// Also returns the first few values that were printed in a way that is rarely intended.
    pub(crate) fn render_noting(
        &self,
        data: &serde_json::Value,
    ) -> Result<(String, Vec<Misprint>), Error> {
        exec::render(self, data).map_err(|fault| fault.locate(&self.source))
    }

    fn parse(source: &str, dialect: Dialect) -> Result<Self, Error> {
        let definitions = syntax::parse(source, dialect).map_err(|fault| fault.locate(source))?;
        Ok(Self {
            source: source.into(),
            dialect,
            definitions,
        })
    }
}

/// Translates a Go regular expression into the syntax of the `regex` crate.
pub(crate) fn regex_syntax(pattern: &str) -> Result<String, Error> {
    let translation = functions::sprig::re2::translate(pattern);
    Ok(translation.map_err(|fault| fault.locate(pattern))?.syntax)
}

#[cfg(test)]
mod tests;

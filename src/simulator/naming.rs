//! The names that Cluster API generates, by default or from a Go template.

use serde_json::Value;

use super::api::check_subdomain;
use crate::base::gotemplate::Template;

/// Stands in for the five random characters of a generated name.
pub const RANDOM: &str = "xxxxx";
const LONGEST_NAME: usize = 63;

/// How the random parts of names are shown.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Random {
    /// Every random part is [`RANDOM`].
    Alike,
    /// A part's templates get different placeholders from the part itself, because a patch that
    /// prints one name instead of another changes its output.
    Distinct,
}

impl Random {
    /// Returns the placeholders for the bootstrap template and the machine template.
    pub(super) fn of_templates(self) -> [&'static str; 2] {
        match self {
            Self::Alike => [RANDOM; 2],
            Self::Distinct => ["yyyyy", "zzzzz"],
        }
    }
}

#[derive(Debug)]
pub struct Naming(Template);

impl Naming {
    pub fn parse(source: &str) -> Result<Self, String> {
        let parsed = Template::plain(source).map(Self);
        parsed.map_err(|error| format!("the name template does not parse: {error}"))
    }

    /// `data` is the object that the template reads, apart from `random`.
    pub fn name(&self, mut data: Value) -> Result<String, String> {
        data["random"] = RANDOM.into();
        let name = self.0.render(&data);
        fitted(name.map_err(|error| format!("the template fails: {error}"))?)
    }
}

/// `name`, cut if it is too long, or why no object can have it.
pub fn fitted(mut name: String) -> Result<String, String> {
    if name.len() > LONGEST_NAME {
        name = generated_name(&name, RANDOM);
    }
    check_subdomain(&name).map_or(Ok(name), Err)
}

/// `prefix`, cut to leave room, and the random part.
pub fn generated_name(prefix: &str, random: &str) -> String {
    let end = prefix.floor_char_boundary(LONGEST_NAME - random.len());
    format!("{}{random}", &prefix[..end])
}

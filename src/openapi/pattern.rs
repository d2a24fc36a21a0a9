//! The keyword `pattern`, which Kubernetes reads as Go does and JSON Schema as JavaScript does.

use jsonschema::paths::Location;
use jsonschema::{Keyword, ValidationError};
use regex::Regex;
use serde_json::{Map, Value};

use crate::gotemplate;
use crate::values::{InvalidQuantity, Quantity};

/// The name under which the validator hands the keyword to us.
pub const KEYWORD: &str = "x-go-pattern";

pub fn compile(pattern: &str) -> Result<Regex, String> {
    let restated = gotemplate::regex_syntax(pattern).map_err(|error| error.message().to_owned())?;
    Regex::new(&restated).map_err(|_| "the pattern is too large".to_owned())
}

struct Pattern {
    source: String,
    regex: Regex,
}

pub fn keyword<'a>(
    _: &'a Map<String, Value>,
    pattern: &'a Value,
    _: Location,
) -> Result<Box<dyn for<'i> Keyword<'i>>, ValidationError<'a>> {
    let source = pattern.as_str().unwrap_or_default().to_owned();
    let regex = compile(&source).map_err(ValidationError::schema)?;
    Ok(Box::new(Pattern { source, regex }))
}

impl<'i> Keyword<'i> for Pattern {
    fn validate(&self, value: &'i Value) -> Result<(), ValidationError<'i>> {
        let refusal = || match self.source.as_str() {
            Quantity::PATTERN => ValidationError::custom(InvalidQuantity::Syntax.to_string()),
            source => ValidationError::custom(format!("must match the pattern {source}")),
        };
        self.is_valid(value).then_some(()).ok_or_else(refusal)
    }

    fn is_valid(&self, value: &'i Value) -> bool {
        value.as_str().is_none_or(|text| self.regex.is_match(text))
    }
}

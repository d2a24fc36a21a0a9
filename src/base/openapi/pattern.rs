//! The keyword `pattern`, which Kubernetes reads as Go does and JSON Schema as JavaScript does.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, PoisonError, Weak};

use jsonschema::paths::Location;
use jsonschema::{Keyword, ValidationError};
use regex::Regex;
use serde_json::{Map, Value};

use crate::base::gotemplate;
use crate::base::scalars::{InvalidQuantity, Quantity};

/// The name under which the validator hands the keyword to us.
pub const KEYWORD: &str = "x-go-pattern";

/// Schemas repeat their patterns, which take most of their memory and of the time to compile them.
/// So a pattern is shared for as long as any schema holds it.
pub fn compile(pattern: &str) -> Result<Arc<Regex>, String> {
    static IN_USE: Mutex<BTreeMap<String, Weak<Regex>>> = Mutex::new(BTreeMap::new());
    let in_use = || IN_USE.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some(regex) = in_use().get(pattern).and_then(Weak::upgrade) {
        return Ok(regex);
    }
    let restated = gotemplate::regex_syntax(pattern).map_err(|error| error.message().to_owned())?;
    let regex = Regex::new(&restated).map_err(|_| "the pattern is too large".to_owned())?;
    let (regex, mut in_use) = (Arc::new(regex), in_use());
    in_use.retain(|_, other| other.strong_count() > 0);
    in_use.insert(pattern.to_owned(), Arc::downgrade(&regex));
    Ok(regex)
}

struct Pattern {
    source: String,
    regex: Arc<Regex>,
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

impl Pattern {
    /// Whether it is a URL where a host or a repository belongs.
    fn has_stray_scheme(&self, value: &Value) -> bool {
        let rest = value.as_str().and_then(|text| text.split_once("://"));
        rest.is_some_and(|(_, rest)| self.regex.is_match(rest))
    }
}

impl<'i> Keyword<'i> for Pattern {
    fn validate(&self, value: &'i Value) -> Result<(), ValidationError<'i>> {
        let refusal = || match self.source.as_str() {
            Quantity::PATTERN => ValidationError::custom(InvalidQuantity::Syntax.to_string()),
            _ if self.has_stray_scheme(value) => {
                ValidationError::custom("must not start with a scheme, such as https://")
            }
            source => ValidationError::custom(format!("must match the pattern {source}")),
        };
        self.is_valid(value).then_some(()).ok_or_else(refusal)
    }

    fn is_valid(&self, value: &'i Value) -> bool {
        value.as_str().is_none_or(|text| self.regex.is_match(text))
    }
}

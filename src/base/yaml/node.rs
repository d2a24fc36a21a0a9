//! A parsed document that remembers where each of its nodes was written.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use serde_json::{Map, Value};

use super::Error;

#[derive(Clone, Debug)]
pub(crate) struct Node {
    /// The bytes of a scalar, or the start of a collection. An alias has its anchor's span.
    pub(crate) span: Range<usize>,
    pub(crate) is_aliased: bool,
    pub(super) content: Content,
}

#[derive(Clone, Debug)]
pub(super) enum Content {
    Scalar(Value),
    /// An unquoted `<<`.
    Merge,
    List(Arc<[Node]>),
    /// Each key, followed by its value.
    Mapping(Arc<[Node]>),
}

/// The offsets of a key, and of the same key later in its mapping.
pub(crate) type Repeat = [usize; 2];

impl Node {
    /// The JSON that Go makes of this node. `text` is what it was parsed from.
    ///
    /// Each node is freed as its value is made, so that the two are never both in memory.
    pub(super) fn into_value(
        mut self,
        text: &str,
        repeats: &mut Vec<Repeat>,
    ) -> Result<Value, Error> {
        match &mut self.content {
            Content::Scalar(value) => Ok(value.take()),
            Content::Merge => Ok("<<".into()),
            Content::List(items) => {
                let mut values = Vec::with_capacity(items.len());
                for item in Arc::make_mut(items) {
                    values.push(item.take().into_value(text, repeats)?);
                }
                Ok(Value::Array(values))
            }
            Content::Mapping(written) => {
                let (mut object, mut has_repeat) = (Map::new(), false);
                let mut insert = |key: &Self, value: Self| {
                    let (key, value) = (key.to_key(text)?, value.into_value(text, repeats)?);
                    has_repeat |= object.insert(key, value).is_some();
                    Ok(())
                };
                for [key, value] in Arc::make_mut(written).as_chunks_mut().0 {
                    if matches!(key.content, Content::Merge) {
                        let mut merged = key.merged(value, text)?.into_iter();
                        merged.try_for_each(|(key, value)| insert(key, value.clone()))?;
                    } else {
                        insert(key, value.take())?;
                    }
                }
                if has_repeat && !self.is_aliased {
                    repeats.extend(first_repeat(written, text));
                }
                Ok(Value::Object(object))
            }
        }
    }

    fn take(&mut self) -> Self {
        Self {
            span: self.span.clone(),
            is_aliased: self.is_aliased,
            content: std::mem::replace(&mut self.content, Content::Scalar(Value::Null)),
        }
    }

    pub(crate) fn is_scalar(&self) -> bool {
        matches!(self.content, Content::Scalar(_) | Content::Merge)
    }

    /// The key called `name` in a mapping, and its value.
    pub(crate) fn entry(&self, text: &str, name: &str) -> Option<(&Self, &Self)> {
        let mut entries = self.entries(text).ok()?.into_iter();
        entries.rfind(|(key, _)| key.to_key(text).is_ok_and(|key| key == name))
    }

    /// The items of a list. Any other node has none.
    pub(crate) fn items(&self) -> &[Self] {
        match &self.content {
            Content::List(items) => items,
            _ => &[],
        }
    }

    /// The keys and values of a mapping, with `<<` expanded. If a key is repeated, the later value
    /// is used.
    ///
    /// Go merges at the position of the `<<`, so it overrides the keys above it, against the YAML
    /// specification.
    pub(crate) fn entries(&self, text: &str) -> Result<Vec<(&Self, &Self)>, Error> {
        let Content::Mapping(written) = &self.content else {
            return Ok(Vec::new());
        };
        let mut entries = Vec::with_capacity(written.len() / 2);
        for [key, value] in written.as_chunks().0 {
            if matches!(key.content, Content::Merge) {
                entries.extend(key.merged(value, text)?);
            } else {
                entries.push((key, value));
            }
        }
        Ok(entries)
    }

    /// The entries that this `<<` brings in with its `value`.
    fn merged<'a>(&self, value: &'a Self, text: &str) -> Result<Vec<(&'a Self, &'a Self)>, Error> {
        let mappings = match &value.content {
            Content::List(items) => items,
            _ => std::slice::from_ref(value),
        };
        let mut entries = Vec::new();
        for mapping in mappings.iter().rev() {
            if !matches!(mapping.content, Content::Mapping(_)) {
                return Err(self.error(text, "`<<` takes a mapping or a list of mappings"));
            }
            entries.extend(mapping.entries(text)?);
        }
        Ok(entries)
    }

    /// This node as the key of a JSON object.
    pub(crate) fn to_key(&self, text: &str) -> Result<String, Error> {
        match &self.content {
            Content::Scalar(Value::String(key)) => Ok(key.clone()),
            Content::Scalar(key @ (Value::Bool(_) | Value::Number(_))) => Ok(key.to_string()),
            Content::Merge => Ok("<<".into()),
            _ => Err(self.error(text, "a key must be a string, a number or a boolean")),
        }
    }

    fn error(&self, text: &str, message: &str) -> Error {
        Error::unplaced(message).at(text, self.span.start)
    }
}

/// Finds the first repeated key. It ignores a key that overrides one from a `<<`, which is
/// intended, and an alias, which has no position of its own.
fn first_repeat(mapping: &[Node], text: &str) -> Option<Repeat> {
    let mut seen = HashMap::new();
    let keys = mapping.iter().step_by(2);
    keys.filter(|key| !key.is_aliased && !matches!(key.content, Content::Merge))
        .find_map(|key| {
            let earlier = seen.insert(key.to_key(text).ok()?, key.span.start)?;
            Some([earlier, key.span.start])
        })
}

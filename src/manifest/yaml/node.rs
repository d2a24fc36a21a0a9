//! A parsed document that remembers where each of its nodes was written.

use std::fmt;
use std::ops::Range;

use serde::de::{self, Deserialize, Deserializer, MapAccess, SeqAccess};
use serde_json::{Map, Value};
use serde_saphyr::{Spanned, Tagged};

use super::{Error, scalar};

#[derive(Debug)]
pub(crate) struct Node {
    /// The bytes of a scalar, or the start of a collection. An alias has its anchor's.
    pub(crate) span: Range<usize>,
    pub(crate) is_aliased: bool,
    tag: Option<Tag>,
    content: Content,
}

#[derive(Debug, PartialEq)]
enum Tag {
    /// Such as `!!str`.
    Standard,
    /// Such as `!Ref`. Go takes a scalar with one for a string.
    Local,
}

#[derive(Debug)]
enum Content {
    /// A scalar, with the type that the parser gave it.
    Scalar(Value),
    /// What the parser takes for infinity or NaN. To Go, `1e999` is a string.
    NotFinite,
    List(Vec<Node>),
    Mapping(Vec<(Node, Node)>),
}

impl Node {
    /// The JSON that Go makes of this node. `text` is what it was parsed from.
    pub(crate) fn to_value(&self, text: &str) -> Result<Value, Error> {
        let written = self.unquoted(text);
        match &self.content {
            _ if let (Some(Tag::Local), Some(written)) = (&self.tag, written) => Ok(written.into()),
            Content::Scalar(parsed) if written.is_none() => Ok(parsed.clone()),
            Content::Scalar(_) | Content::NotFinite => written
                .and_then(scalar::resolve)
                .ok_or_else(|| self.error(text, "JSON has no infinity or NaN; quote it")),
            Content::List(items) => items.iter().map(|item| item.to_value(text)).collect(),
            Content::Mapping(_) => {
                let mut object = Map::new();
                for (key, value) in self.entries(text)? {
                    object.insert(key.to_key(text)?, value.to_value(text)?);
                }
                Ok(Value::Object(object))
            }
        }
    }

    pub(crate) fn is_scalar(&self) -> bool {
        matches!(self.content, Content::Scalar(_) | Content::NotFinite)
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

    /// The keys and values of a mapping, with `<<` expanded. Of two equal keys the later counts.
    ///
    /// Go merges where the `<<` stands, so it overrides the keys above it, against the YAML
    /// specification.
    pub(crate) fn entries(&self, text: &str) -> Result<Vec<(&Self, &Self)>, Error> {
        let Content::Mapping(written) = &self.content else {
            return Ok(Vec::new());
        };
        let mut entries = Vec::with_capacity(written.len());
        for (key, value) in written {
            if key.unquoted(text) != Some("<<") {
                entries.push((key, value));
                continue;
            }
            let merged = match &value.content {
                Content::List(items) => items.as_slice(),
                _ => std::slice::from_ref(value),
            };
            for mapping in merged.iter().rev() {
                if !matches!(mapping.content, Content::Mapping(_)) {
                    return Err(key.error(text, "`<<` takes a mapping or a list of mappings"));
                }
                entries.extend(mapping.entries(text)?);
            }
        }
        Ok(entries)
    }

    /// This node as the key of a JSON object.
    pub(crate) fn to_key(&self, text: &str) -> Result<String, Error> {
        match self.to_value(text)? {
            Value::String(key) => Ok(key),
            key @ (Value::Bool(_) | Value::Number(_)) => Ok(key.to_string()),
            _ => Err(self.error(text, "a key must be a string, a number or a boolean")),
        }
    }

    /// The spelling of a scalar whose type depends on nothing else.
    fn unquoted<'a>(&self, text: &'a str) -> Option<&'a str> {
        let written = text
            .get(self.span.clone())
            .filter(|_| self.tag != Some(Tag::Standard))?;
        match &self.content {
            Content::Scalar(Value::String(parsed)) if parsed.is_empty() => None,
            Content::Scalar(Value::String(parsed)) => {
                let is_block = || scalar::follows_block_header(text, self.span.start);
                (parsed.eq_ignore_ascii_case(written) && !is_block()).then_some(written)
            }
            Content::Scalar(Value::Null) => written.eq_ignore_ascii_case("null").then_some(written),
            Content::Scalar(_) | Content::NotFinite => Some(written),
            _ => None,
        }
    }

    fn error(&self, text: &str, message: &str) -> Error {
        Error::at(text, self.span.start, message)
    }
}

impl<'de> Deserialize<'de> for Node {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let Spanned {
            value,
            defined,
            referenced,
        } = Spanned::deserialize(deserializer)?;
        let Tagged(content, tag) = value;
        let bytes = |n: Option<u64>| n.and_then(|n| usize::try_from(n).ok()).unwrap_or(0);
        let start = bytes(defined.span().byte_offset());
        Ok(Self {
            span: start..start + bytes(defined.span().byte_len()),
            is_aliased: referenced != defined,
            tag: tag.map(|tag| {
                if tag.starts_with("!!") || tag.starts_with("tag:yaml.org") {
                    Tag::Standard
                } else {
                    Tag::Local
                }
            }),
            content,
        })
    }
}

impl<'de> Deserialize<'de> for Content {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        // Unoptimised, a level of nesting takes some 50 KiB, and a thread has only 2 MiB.
        stacker::maybe_grow(256 << 10, 2 << 20, || {
            deserializer.deserialize_any(ContentVisitor)
        })
    }
}

struct ContentVisitor;

impl<'de> de::Visitor<'de> for ContentVisitor {
    type Value = Content;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a value that JSON can hold")
    }

    fn visit_unit<E>(self) -> Result<Content, E> {
        Ok(Content::Scalar(Value::Null))
    }

    fn visit_bool<E>(self, value: bool) -> Result<Content, E> {
        Ok(Content::Scalar(value.into()))
    }

    fn visit_i64<E>(self, value: i64) -> Result<Content, E> {
        Ok(Content::Scalar(value.into()))
    }

    fn visit_u64<E>(self, value: u64) -> Result<Content, E> {
        Ok(Content::Scalar(value.into()))
    }

    /// Go has no integer this large, and falls back on a float.
    fn visit_i128<E: de::Error>(self, value: i128) -> Result<Content, E> {
        self.visit_f64(value.to_string().parse().map_err(E::custom)?)
    }

    fn visit_u128<E: de::Error>(self, value: u128) -> Result<Content, E> {
        self.visit_f64(value.to_string().parse().map_err(E::custom)?)
    }

    fn visit_f64<E>(self, value: f64) -> Result<Content, E> {
        Ok(if value.is_finite() {
            Content::Scalar(scalar::number(value))
        } else {
            Content::NotFinite
        })
    }

    fn visit_str<E>(self, value: &str) -> Result<Content, E> {
        Ok(Content::Scalar(value.into()))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<Content, A::Error> {
        let items = std::iter::from_fn(|| list.next_element().transpose());
        items.collect::<Result<_, _>>().map(Content::List)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut mapping: A) -> Result<Content, A::Error> {
        let entries = std::iter::from_fn(|| mapping.next_entry().transpose());
        entries.collect::<Result<_, _>>().map(Content::Mapping)
    }
}

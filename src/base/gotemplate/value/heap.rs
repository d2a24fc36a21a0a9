//! The one place where a render's values are made, and so the place that limits their size.

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::Arc;

use super::{Element, List, Map, Value, Version};
use crate::base::gotemplate::Dialect;
use crate::base::gotemplate::error::Result;
use crate::base::gotemplate::limits::{Budget, Limit};

/// Roughly the memory that a value takes in addition to its content.
const HEADER_BYTES: usize = 64;
/// Roughly the memory that the first node of a `BTreeMap` takes.
const MAP_BYTES: usize = 640;

#[derive(Default)]
pub struct Heap {
    pub budget: Budget,
    /// Every map of the render. `set` can tie maps into a cycle, which would leak, or into a long
    /// chain, whose drop would overflow the stack. Emptying them all at the end avoids both.
    maps: RefCell<Vec<Map>>,
}

impl Heap {
    pub fn text(&self, text: &str) -> Result<Arc<str>> {
        self.budget
            .allocate(HEADER_BYTES + Limit::Text.check(text.len())?)?;
        Ok(text.into())
    }

    pub fn string(&self, text: impl AsRef<str>) -> Result<Value> {
        self.text(text.as_ref()).map(Value::String)
    }

    pub fn version(&self, version: Version) -> Result<Value> {
        self.budget
            .allocate(size_of::<Version>() + 2 * Limit::Text.check(version.original.len())?)?;
        Ok(Value::Version(Rc::new(version)))
    }

    /// Collects a list, and stops as soon as it is too long.
    pub fn try_list(
        &self,
        element: Element,
        items: impl IntoIterator<Item = Result<Value>>,
    ) -> Result<Value> {
        let mut stored = Vec::new();
        for item in items {
            Limit::Items.check(stored.len() + 1)?;
            stored.push(item?.stored());
        }
        self.budget
            .allocate(HEADER_BYTES + stored.capacity() * size_of::<Value>())?;
        List::new(element, stored).map(Value::List)
    }

    /// A `[]interface{}`.
    pub fn list<'a>(&self, items: impl IntoIterator<Item = &'a Value>) -> Result<Value> {
        self.try_list(Element::Any, items.into_iter().cloned().map(Ok))
    }

    /// A `[]string`.
    pub fn strings(&self, items: impl IntoIterator<Item = impl AsRef<str>>) -> Result<Value> {
        self.try_list(
            Element::String,
            items.into_iter().map(|item| self.string(item)),
        )
    }

    /// An empty map.
    pub fn map(&self, element: Element) -> Result<Map> {
        self.budget.allocate(MAP_BYTES)?;
        let map = Map::new(element);
        self.maps.borrow_mut().push(map.clone());
        Ok(map)
    }

    /// Copies JSON, typing its numbers as the dialect does.
    pub(in crate::base::gotemplate) fn import(
        &self,
        json: &serde_json::Value,
        dialect: Dialect,
        depth: usize,
    ) -> Result<Value> {
        use serde_json::Value as Json;

        Limit::ValueDepth.check(depth)?;
        match json {
            Json::Null => Ok(Value::Nil),
            Json::Bool(value) => Ok(Value::Bool(*value)),
            Json::Number(number) => Ok(match (dialect, number.as_i64(), number.as_u64()) {
                (Dialect::Plain | Dialect::HelmValues, Some(number), _) => Value::Int(number),
                (Dialect::Plain | Dialect::HelmValues, _, Some(number)) => Value::Uint64(number),
                _ => number.as_f64().map_or(Value::Nil, Value::Float),
            }),
            Json::String(text) => self.string(text),
            Json::Array(items) => self.try_list(
                Element::Any,
                items
                    .iter()
                    .map(|item| self.import(item, dialect, depth + 1)),
            ),
            Json::Object(entries) => {
                let map = self.map(Element::Any)?;
                for (key, value) in entries {
                    map.insert(
                        self.text(key)?,
                        &self.import(value, dialect, depth + 1)?,
                        self,
                    )?;
                }
                Ok(Value::Map(map))
            }
        }
    }
}

impl Drop for Heap {
    fn drop(&mut self) {
        self.maps.get_mut().iter().for_each(Map::clear);
    }
}

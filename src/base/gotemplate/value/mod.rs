//! Values as Go types them. The exact type decides which calls fail and what gets printed.

mod collections;
mod heap;
mod version;

use std::rc::Rc;
use std::sync::Arc;

pub use collections::{Element, List, Map};
pub use heap::Heap;
pub use version::Version;

use super::error::Result;
use super::limits::Limit;

#[derive(Clone)]
pub enum Value {
    /// What a missing key gives. Its fields are missing too.
    Missing,
    /// A null in a list or a dict. Reading a field of it is an error, but once it has been through
    /// a pipeline it is merely missing.
    Nil,
    Bool(bool),
    Int(i64),
    /// What sprig's arithmetic returns.
    Int64(i64),
    /// A byte of a string.
    Uint8(u8),
    /// A part of a version.
    Uint64(u64),
    Float(f64),
    String(Arc<str>),
    List(List),
    Map(Map),
    Version(Rc<Version>),
}

impl Value {
    /// A length or an index as an `int`.
    pub fn count(count: usize) -> Self {
        Self::Int(count.try_into().unwrap_or(i64::MAX))
    }

    pub fn is_nil(&self) -> bool {
        matches!(self, Self::Missing | Self::Nil)
    }

    /// The value as a list or a dict holds it.
    pub fn stored(&self) -> Self {
        if self.is_nil() {
            Self::Nil
        } else {
            self.clone()
        }
    }

    /// Whether `if` treats the value as true. Sprig's `empty` is the opposite.
    pub fn is_true(&self) -> bool {
        match self {
            Self::Missing | Self::Nil => false,
            Self::Bool(value) => *value,
            Self::Int(_) | Self::Int64(_) | Self::Uint8(_) | Self::Uint64(_) => {
                self.integer() != Some(0)
            }
            Self::Float(number) => *number != 0.0,
            Self::String(text) => !text.is_empty(),
            Self::List(list) => !list.items().is_empty(),
            Self::Map(map) => !map.entries().is_empty(),
            Self::Version(_) => true,
        }
    }

    /// The value of an integer of any type.
    pub fn integer(&self) -> Option<i128> {
        match *self {
            Self::Int(number) | Self::Int64(number) => Some(number.into()),
            Self::Uint8(number) => Some(number.into()),
            Self::Uint64(number) => Some(number.into()),
            _ => None,
        }
    }

    /// The type as `%T` prints it.
    pub fn type_name(&self) -> &'static str {
        match self {
            Self::Missing | Self::Nil => "<nil>",
            Self::Bool(_) => "bool",
            Self::Int(_) => "int",
            Self::Int64(_) => "int64",
            Self::Uint8(_) => "uint8",
            Self::Uint64(_) => "uint64",
            Self::Float(_) => "float64",
            Self::String(_) => "string",
            Self::List(list) => match list.element() {
                Element::Any => "[]interface {}",
                Element::String => "[]string",
                Element::Int => "[]int",
                Element::List => "[][]interface {}",
            },
            Self::Map(map) if map.element() == Element::String => "map[string]string",
            Self::Map(_) => "map[string]interface {}",
            Self::Version(version) if version.is_pointer => "*semver.Version",
            Self::Version(_) => "semver.Version",
        }
    }

    /// The name of the type's `reflect.Kind`.
    pub fn kind(&self) -> &'static str {
        match self {
            Self::Missing | Self::Nil => "invalid",
            Self::List(_) => "slice",
            Self::Map(_) => "map",
            Self::Version(version) if version.is_pointer => "ptr",
            Self::Version(_) => "struct",
            _ => self.type_name(),
        }
    }

    /// The type for a message, as in "found a list".
    pub fn describe(&self) -> &'static str {
        match self {
            Self::Missing => "no value",
            Self::Nil => "null",
            Self::Bool(_) => "a bool",
            Self::Int(_) => "an int",
            Self::Int64(_) => "an int64",
            Self::Uint8(_) => "a uint8",
            Self::Uint64(_) => "a uint64",
            Self::Float(_) => "a float64",
            Self::String(_) => "a string",
            Self::List(_) => "a list",
            Self::Map(map) if map.element() == Element::String => "a map[string]string",
            Self::Map(_) => "a dict",
            Self::Version(version) if version.is_pointer => "a version",
            Self::Version(_) => "a derived version",
        }
    }

    /// Go's `reflect.DeepEqual`, under which values of different types are never equal.
    pub fn deep_equal(&self, other: &Self, heap: &Heap) -> Result<bool> {
        self.equal_at(other, heap, 0)
    }

    fn equal_at(&self, other: &Self, heap: &Heap, depth: usize) -> Result<bool> {
        Limit::ValueDepth.check(depth)?;
        heap.budget.scan(self.text_len().min(other.text_len()))?;
        if self.type_name() != other.type_name() {
            return Ok(false);
        }
        Ok(match (self, other) {
            (Self::Bool(a), Self::Bool(b)) => a == b,
            (Self::Float(a), Self::Float(b)) => {
                a.partial_cmp(b).is_some_and(std::cmp::Ordering::is_eq)
            }
            (Self::String(a), Self::String(b)) => a == b,
            (Self::Version(a), Self::Version(b)) => a == b,
            (Self::List(a), Self::List(b)) if a.is_same(b) => true,
            (Self::List(a), Self::List(b)) => {
                if a.is_nil() != b.is_nil() || a.items().len() != b.items().len() {
                    return Ok(false);
                }
                for (a, b) in a.items().iter().zip(b.items().iter()) {
                    if !a.equal_at(b, heap, depth + 1)? {
                        return Ok(false);
                    }
                }
                true
            }
            (Self::Map(a), Self::Map(b)) if a.is_same(b) => true,
            (Self::Map(a), Self::Map(b)) => {
                if a.is_nil() != b.is_nil() || a.entries().len() != b.entries().len() {
                    return Ok(false);
                }
                for (a, b) in a.entries().iter().zip(b.entries().iter()) {
                    heap.budget.scan(a.0.len())?;
                    if a.0 != b.0 || !a.1.equal_at(b.1, heap, depth + 1)? {
                        return Ok(false);
                    }
                }
                true
            }
            _ => self.integer() == other.integer(),
        })
    }

    /// The bytes of text that the value holds directly, which is what it costs to read it.
    pub fn text_len(&self) -> usize {
        match self {
            Self::String(text) => text.len(),
            Self::Version(version) => version.original.len(),
            _ => 0,
        }
    }
}

impl From<bool> for Value {
    fn from(value: bool) -> Self {
        Self::Bool(value)
    }
}

//! A function's arguments, checked as Go checks them against a signature. Go converts only
//! constants, so an `int64` or a `float64` is not accepted as an `int`.

use std::sync::Arc;

use crate::base::gotemplate::error::{Fault, Result};
use crate::base::gotemplate::syntax::{Operand, Term};
use crate::base::gotemplate::value::{Element, Heap, List, Map, Value};

pub struct Call<'a> {
    pub heap: &'a Heap,
    /// The value whose method is being called.
    pub receiver: Option<Value>,
    pub values: &'a [Value],
    /// The operands as written in the source. A piped value has none.
    pub written: &'a [Operand],
}

impl<'a> Call<'a> {
    pub fn any(&self, index: usize) -> &'a Value {
        self.values.get(index).unwrap_or(&Value::Missing)
    }

    /// The arguments from `index` on.
    pub fn rest(&self, index: usize) -> &'a [Value] {
        self.values.get(index..).unwrap_or_default()
    }

    /// Reads each argument from `index` on with `read`.
    pub fn each<T>(&self, index: usize, read: fn(&Self, usize) -> Result<T>) -> Result<Vec<T>> {
        (index..self.values.len())
            .map(|index| read(self, index))
            .collect()
    }

    pub fn text(&self, index: usize) -> Result<&'a Arc<str>> {
        match self.any(index) {
            Value::String(text) => Ok(text),
            _ => Err(self.mismatch(index, "a string")),
        }
    }

    pub fn str(&self, index: usize) -> Result<&'a str> {
        self.text(index).map(AsRef::as_ref)
    }

    pub fn bool(&self, index: usize) -> Result<bool> {
        match self.any(index) {
            Value::Bool(value) => Ok(*value),
            _ => Err(self.mismatch(index, "a bool")),
        }
    }

    pub fn int(&self, index: usize) -> Result<i64> {
        match *self.any(index) {
            Value::Int(number) => Ok(number),
            Value::Float(number) if self.is_constant(index) && number.fract() == 0.0 => {
                truncate(number)
            }
            Value::Float(_) | Value::Int64(_) | Value::Uint8(_) | Value::Uint64(_) => {
                Err(self.mismatch(index, "an int (the function `int` makes one)"))
            }
            _ => Err(self.mismatch(index, "an int")),
        }
    }

    pub fn float(&self, index: usize) -> Result<f64> {
        match *self.any(index) {
            Value::Float(number) => Ok(number),
            Value::Int(number) if self.is_constant(index) => Ok(widen(number.into())),
            _ => Err(self.mismatch(index, "a float64")),
        }
    }

    pub fn list(&self, index: usize) -> Result<&'a List> {
        match self.any(index) {
            Value::List(list) => Ok(list),
            _ => Err(self.mismatch(index, "a list")),
        }
    }

    /// A `map[string]interface{}`. A missing key is accepted as a nil map, but a null is not.
    pub fn dict(&self, index: usize) -> Result<Map> {
        match self.any(index) {
            Value::Map(map) if map.element() == Element::Any => Ok(map.clone()),
            Value::Missing => Ok(Map::nil()),
            _ => Err(self.mismatch(index, "a dict")),
        }
    }

    pub fn mismatch(&self, index: usize, wanted: &str) -> Fault {
        let found = self.any(index).describe();
        match self.written.get(index) {
            Some(operand) => {
                let message = format!("argument {} must be {wanted}, found {found}", index + 1);
                Fault::invalid(message).at(operand.span.start)
            }
            None => Fault::invalid(format!("the piped value must be {wanted}, found {found}")),
        }
    }

    fn is_constant(&self, index: usize) -> bool {
        self.written
            .get(index)
            .is_some_and(|operand| matches!(operand.term, Term::Constant(_)))
    }
}

/// Go's `int64(number)`, whose result out of range depends on the processor.
#[expect(clippy::cast_possible_truncation, reason = "the range is checked")]
pub fn truncate(number: f64) -> Result<i64> {
    if (widen(i64::MIN.into())..widen(i64::MAX.into())).contains(&number) {
        Ok(number as i64)
    } else {
        Err(Fault::unsupported(
            "converting a float64 beyond the range of int64",
        ))
    }
}

/// Go's `float64(number)`.
#[expect(clippy::cast_precision_loss, reason = "Go rounds in the same way")]
pub fn widen(number: i128) -> f64 {
    number as f64
}

/// Go's `text[start:end]`, which counts bytes.
pub fn substring(text: &str, start: i64, end: i64) -> Result<&str> {
    match (usize::try_from(start), usize::try_from(end)) {
        (Ok(start), Ok(end)) if start == end && end <= text.len() => Ok(""),
        (Ok(start), Ok(end)) if start < end && end <= text.len() => text
            .get(start..end)
            .ok_or_else(|| Fault::unsupported("cutting a string in the middle of a character")),
        _ => Err(Fault::invalid(format!(
            "a string of {} bytes has no part from {start} to {end}",
            text.len()
        ))),
    }
}

/// Go's `len(text)`.
pub fn length(text: &str) -> i64 {
    text.len().try_into().unwrap_or(i64::MAX)
}

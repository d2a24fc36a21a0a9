//! Go's `fmt` package: how values turn into text.

mod float;
mod printf;
mod verb;

pub use float::{positional, shortest};
pub use printf::sprintf;

use super::error::Result;
use super::limits::Buffer;
use super::value::{Heap, Value};

/// Writes a value as `%v` does.
pub fn write(out: &mut Buffer, value: &Value, heap: &Heap) -> Result<()> {
    verb::Verb::default().write(out, value, heap)
}

/// A value as `%v` prints it.
pub fn display(value: &Value, heap: &Heap) -> Result<String> {
    sprint(std::slice::from_ref(value), heap).map(Buffer::into_string)
}

/// Go's `Sprint`, which puts a space between two values if neither is a string.
pub fn sprint(values: &[Value], heap: &Heap) -> Result<Buffer> {
    let mut out = Buffer::default();
    let mut wants_space = false;
    for value in values {
        let is_string = matches!(value, Value::String(_));
        if wants_space && !is_string {
            out.push(" ")?;
        }
        write(&mut out, value, heap)?;
        wants_space = !is_string;
    }
    Ok(out)
}

/// Prints values with `separator` between them.
pub fn join<'a>(
    values: impl IntoIterator<Item = &'a Value>,
    separator: &str,
    heap: &Heap,
) -> Result<Buffer> {
    let mut out = Buffer::default();
    for (index, value) in values.into_iter().enumerate() {
        if index > 0 {
            out.push(separator)?;
        }
        write(&mut out, value, heap)?;
    }
    Ok(out)
}

//! A limit on aliases across all documents of a file. The reader's own limit is reset for each
//! document.

use serde_json::Value;

use super::error::Limit;
use crate::base::yaml::{Error, MAX_ALIASED_NODES, MAX_TEXT_BYTES};

/// What the rest of a file may still expand to.
pub(crate) struct Allowance {
    values: usize,
    bytes: usize,
}

impl Allowance {
    pub(crate) fn for_text(text: &str) -> Self {
        Self {
            // A value that is written out takes at least a byte.
            values: text.len() + MAX_ALIASED_NODES,
            bytes: MAX_TEXT_BYTES,
        }
    }

    /// Counts the file's next document.
    pub(crate) fn admit(&mut self, value: Value) -> Result<Value, Error> {
        self.spend(&value).map_err(Error::past)?;
        Ok(value)
    }

    fn spend(&mut self, value: &Value) -> Result<(), Limit> {
        self.values = self.values.checked_sub(1).ok_or(Limit::AliasedValues)?;
        match value {
            Value::String(text) => self.spend_text(text),
            Value::Array(items) => items.iter().try_for_each(|item| self.spend(item)),
            Value::Object(fields) => fields.iter().try_for_each(|(key, value)| {
                self.spend_text(key)?;
                self.spend(value)
            }),
            _ => Ok(()),
        }
    }

    fn spend_text(&mut self, text: &str) -> Result<(), Limit> {
        self.bytes = self
            .bytes
            .checked_sub(text.len())
            .ok_or(Limit::AliasedText)?;
        Ok(())
    }
}

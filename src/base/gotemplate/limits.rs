//! The limits on what a template may cost. Go has none of them, but templates come from users and
//! run inside a shared server.

use std::cell::Cell;

use super::error::Result;

const MIB: usize = 1 << 20;

/// The maximum size of the source, in bytes.
pub const SOURCE: usize = MIB;
/// The maximum nesting of blocks, parentheses and template calls. A debug build must fit this many,
/// with the deepest value on top, in a 2 MiB stack.
pub const NESTING: usize = 100;
/// The maximum nesting of lists and dicts.
pub const VALUE_DEPTH: usize = 100;
/// The maximum size of the output or of any one string, in bytes. etcd stores no object of even
/// half this size.
pub const TEXT: usize = 4 * MIB;
/// The maximum number of items in any one list.
pub const ITEMS: usize = 100_000;
/// The maximum bytes of all the values that a render creates, whether or not it still holds them.
pub const MEMORY: usize = 64 * MIB;
/// The maximum number of actions, operands, iterations and visited items in a render.
pub const STEPS: usize = 1_000_000;
/// How many bytes of text a step pays for.
const BYTES_PER_STEP: usize = 32;

/// The limit that a template exceeded.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Limit {
    #[error("the template is longer than the limit of {} MiB", SOURCE / MIB)]
    Source,
    #[error("blocks, parentheses and template calls nest deeper than the limit of {NESTING}")]
    Nesting,
    #[error("a value contains itself, or nests deeper than the limit of {VALUE_DEPTH}")]
    ValueDepth,
    #[error("the output or a string is longer than the limit of {} MiB", TEXT / MIB)]
    Text,
    #[error("a list is longer than the limit of {ITEMS} items")]
    Items,
    #[error("the template's values add up to more than the limit of {} MiB", MEMORY / MIB)]
    Memory,
    #[error("the template takes more than the limit of {STEPS} steps")]
    Steps,
}

impl Limit {
    /// Passes `amount` through if it is within this limit.
    pub fn check(self, amount: usize) -> Result<usize> {
        let most = match self {
            Self::Source => SOURCE,
            Self::Nesting => NESTING,
            Self::ValueDepth => VALUE_DEPTH,
            Self::Text => TEXT,
            Self::Items => ITEMS,
            Self::Memory => MEMORY,
            Self::Steps => STEPS,
        };
        if amount <= most {
            Ok(amount)
        } else {
            Err(self.into())
        }
    }
}

/// What one render has spent. It counts work and not time, so a refusal is repeatable.
#[derive(Default)]
pub struct Budget {
    steps: Cell<usize>,
    memory: Cell<usize>,
}

impl Budget {
    /// Pays for `count` steps.
    pub fn step(&self, count: usize) -> Result<()> {
        self.steps
            .set(Limit::Steps.check(self.steps.get().saturating_add(count))?);
        Ok(())
    }

    /// Pays for one step that reads `bytes` of text.
    pub fn scan(&self, bytes: usize) -> Result<()> {
        self.step(1 + bytes / BYTES_PER_STEP)
    }

    /// Pays for `bytes` of memory.
    pub fn allocate(&self, bytes: usize) -> Result<()> {
        self.memory
            .set(Limit::Memory.check(self.memory.get().saturating_add(bytes))?);
        Ok(())
    }
}

/// A string that refuses to grow past [`TEXT`], before it allocates.
#[derive(Default)]
pub struct Buffer(String);

impl Buffer {
    pub fn with_capacity(bytes: usize) -> Self {
        Self(String::with_capacity(bytes))
    }

    pub fn push(&mut self, text: &str) -> Result<()> {
        Limit::Text.check(self.0.len() + text.len())?;
        self.0.push_str(text);
        Ok(())
    }

    pub fn push_char(&mut self, c: char) -> Result<()> {
        self.push(c.encode_utf8(&mut [0; 4]))
    }

    pub fn push_repeated(&mut self, text: &str, count: usize) -> Result<()> {
        Limit::Text.check(
            text.len()
                .saturating_mul(count)
                .saturating_add(self.0.len()),
        )?;
        self.push(&text.repeat(count))
    }

    pub fn into_string(self) -> String {
        self.0
    }
}

impl AsRef<str> for Buffer {
    fn as_ref(&self) -> &str {
        &self.0
    }
}

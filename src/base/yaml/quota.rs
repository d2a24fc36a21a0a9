//! Limits on the number of nodes, which decides how much memory a text takes once it is parsed.
//!
//! A node is a key, a scalar, a list or a mapping. Mappings have a limit of their own, since one
//! with a single key takes as much memory as ten other nodes.

use std::sync::atomic::{AtomicUsize, Ordering};

use super::error::Limit;

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Count {
    pub(crate) nodes: usize,
    /// The number of mappings that have a key.
    pub(crate) mappings: usize,
}

/// The number of nodes that the threads parsing some text may still build, shared between them.
pub(crate) struct Quota<'a> {
    most: Count,
    nodes: AtomicUsize,
    mappings: AtomicUsize,
    /// The larger quota that this one is part of.
    whole: Option<&'a Self>,
}

impl Count {
    /// Counts JSON by its punctuation, without building it.
    pub(crate) fn of_json(text: &str) -> Self {
        let mut count = Self::default();
        let (mut bytes, mut previous) = (text.bytes(), b',');
        while let Some(byte) = bytes.next() {
            match byte {
                b' ' | b'\t' | b'\n' if previous == b'{' => continue,
                b' ' | b'\t' | b'\n' | b']' | b'}' | b',' | b':' => {}
                _ => {
                    // The other bytes make up numbers and words, which count once each.
                    let is_mark =
                        |byte: u8| !byte.is_ascii_alphanumeric() && !b"+-.".contains(&byte);
                    count.nodes += usize::from(is_mark(byte) || is_mark(previous));
                    count.mappings += usize::from(previous == b'{');
                }
            }
            while byte == b'"'
                && let Some(inner) = bytes.next().filter(|inner| *inner != b'"')
            {
                if inner == b'\\' {
                    bytes.next();
                }
            }
            previous = byte;
        }
        count
    }
}

impl Quota<'_> {
    pub(crate) fn new(most: Count) -> Self {
        Self {
            most,
            nodes: AtomicUsize::new(0),
            mappings: AtomicUsize::new(0),
            whole: None,
        }
    }

    pub(crate) fn part(&self, most: Count) -> Quota<'_> {
        Quota {
            whole: Some(self),
            ..Quota::new(most)
        }
    }

    pub(crate) fn spend(&self, count: Count) -> Result<(), Limit> {
        self.nodes.fetch_add(count.nodes, Ordering::Relaxed);
        self.mappings.fetch_add(count.mappings, Ordering::Relaxed);
        self.check()?;
        self.whole.map_or(Ok(()), |whole| whole.spend(count))
    }

    /// Checks that this quota itself has not been exceeded.
    pub(crate) fn check(&self) -> Result<(), Limit> {
        if self.mappings.load(Ordering::Relaxed) > self.most.mappings {
            Err(Limit::Mappings(self.most.mappings))
        } else if self.nodes.load(Ordering::Relaxed) > self.most.nodes {
            Err(Limit::Nodes(self.most.nodes))
        } else {
            Ok(())
        }
    }
}

//! A version as `Masterminds/semver` v3.4 reads it. The `semver` crate is stricter: it refuses a
//! leading `v`, leading zeros and a missing minor or patch number.

use std::cmp::Ordering;
use std::fmt;

use crate::base::gotemplate::error::{Fault, Result, excerpt};

#[derive(Clone, PartialEq, Eq)]
pub struct Version {
    /// Major, minor and patch.
    pub numbers: [u64; 3],
    pub prerelease: String,
    pub metadata: String,
    pub original: String,
    /// `semver` returns a pointer, but `IncPatch` and similar methods return a struct, which has
    /// fewer methods.
    pub is_pointer: bool,
}

impl Version {
    pub fn parse(text: &str) -> Result<Self> {
        Self::read(text)
            .ok_or_else(|| Fault::invalid(format!("{} is not a semantic version", excerpt(text))))
    }

    fn read(text: &str) -> Option<Self> {
        let rest = text.strip_prefix('v').unwrap_or(text);
        let (rest, metadata) = split_suffix(rest, '+', Self::is_metadata)?;
        let (rest, prerelease) = split_suffix(rest, '-', Self::is_prerelease)?;
        let mut numbers = [0; 3];
        for (index, part) in rest.split('.').enumerate() {
            *numbers.get_mut(index)? = part.parse().ok()?;
        }
        Some(Self {
            numbers,
            prerelease: prerelease.into(),
            metadata: metadata.into(),
            original: text.into(),
            is_pointer: true,
        })
    }

    pub fn is_metadata(text: &str) -> bool {
        text.split('.').all(|part| {
            !part.is_empty()
                && part
                    .bytes()
                    .all(|byte| byte.is_ascii_alphanumeric() || byte == b'-')
        })
    }

    pub fn is_prerelease(text: &str) -> bool {
        let has_leading_zero = |part: &str| {
            part.len() > 1
                && part.starts_with('0')
                && part.bytes().all(|byte| byte.is_ascii_digit())
        };
        Self::is_metadata(text) && !text.split('.').any(has_leading_zero)
    }

    /// Orders by precedence, which ignores metadata.
    pub fn compare(&self, other: &Self) -> Ordering {
        let rank = |version: &Self| (version.numbers, version.prerelease.is_empty());
        rank(self)
            .cmp(&rank(other))
            .then_with(|| self.identifiers().cmp(other.identifiers()))
    }

    /// The parts of the prerelease. `Ok` sorts before `Err`, as numbers do before words.
    fn identifiers(&self) -> impl Iterator<Item = Result<u64, &str>> {
        self.prerelease
            .split('.')
            .map(|part| part.parse().map_err(|_| part))
    }
}

fn split_suffix(text: &str, mark: char, is_valid: fn(&str) -> bool) -> Option<(&str, &str)> {
    match text.split_once(mark) {
        Some((rest, suffix)) => is_valid(suffix).then_some((rest, suffix)),
        None => Some((text, "")),
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [major, minor, patch] = self.numbers;
        write!(f, "{major}.{minor}.{patch}")?;
        for (mark, suffix) in [('-', &self.prerelease), ('+', &self.metadata)] {
            if !suffix.is_empty() {
                write!(f, "{mark}{suffix}")?;
            }
        }
        Ok(())
    }
}

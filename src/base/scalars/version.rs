//! Kubernetes versions.

use std::fmt;
use std::str::FromStr;

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("must be a Kubernetes version such as v1.34.1")]
pub(crate) struct InvalidVersion;

/// A full Kubernetes version, written with or without its `v`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Version(semver::Version);

impl Version {
    /// Whether this is `major.minor` or later. A pre-release counts as its minor.
    pub(crate) fn at_least(&self, major: u64, minor: u64) -> bool {
        (self.0.major, self.0.minor) >= (major, minor)
    }

    pub(crate) fn numbers(&self) -> [u64; 3] {
        [self.0.major, self.0.minor, self.0.patch]
    }
}

impl FromStr for Version {
    type Err = InvalidVersion;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let bare = text.strip_prefix('v').unwrap_or(text);
        bare.parse().map(Self).map_err(|_| InvalidVersion)
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "v{}", self.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn compares_major_and_minor_together() {
        let from_1_29 = |text: &str| text.parse::<Version>().map(|v| v.at_least(1, 29));
        assert_eq!(from_1_29("v1.28.15"), Ok(false));
        assert_eq!(from_1_29("1.29.0-alpha.1+build"), Ok(true));
        assert_eq!(from_1_29("v2.0.0"), Ok(true));
        assert_eq!(from_1_29("v1.29"), Err(InvalidVersion));
    }
}

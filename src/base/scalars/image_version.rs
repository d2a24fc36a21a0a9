//! The version in an image's tag, as the kubeadm control plane provider reads it.

use std::fmt;

/// The major, minor and patch numbers. A suffix makes no difference.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct ImageVersion(pub(crate) [u64; 3]);

impl ImageVersion {
    /// Parses up to three numbers, and a suffix after the third. The provider is equally lenient,
    /// and checks the suffix itself.
    pub(crate) fn of_tag(tag: &str) -> Option<Self> {
        let tag = tag.strip_prefix('v').unwrap_or(tag);
        let (text, suffix) = tag.split_once(['-', '_', '+']).unzip();
        let numbers = text.unwrap_or(tag).split('.').map(|n| n.parse().ok());
        match (&numbers.collect::<Option<Vec<u64>>>()?[..], suffix) {
            (&[major], None) => Some(Self([major, 0, 0])),
            (&[major, minor], None) => Some(Self([major, minor, 0])),
            (&[major, minor, patch], _) => Some(Self([major, minor, patch])),
            _ => None,
        }
    }
}

impl fmt::Display for ImageVersion {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [major, minor, patch] = self.0;
        write!(f, "v{major}.{minor}.{patch}")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn accepts_what_the_provider_reads_as_a_version() {
        let cases = [
            ("v1.12.1", Some([1, 12, 1])),
            ("1.12", Some([1, 12, 0])),
            ("v1.11.4-eksbuild.2", Some([1, 11, 4])),
            ("v1.9.3_vmware.16", Some([1, 9, 3])),
            ("latest", None),
            ("v1.12-fips", None),
            ("1.2.3.4", None),
            ("v", None),
        ];
        for (tag, numbers) in cases {
            assert_eq!(
                ImageVersion::of_tag(tag),
                numbers.map(ImageVersion),
                "{tag}"
            );
        }
    }
}

//! The path to a field of a JSON document.

use std::fmt;

use serde_json::Value;

/// One step of a [`FieldPath`].
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Segment {
    Key(String),
    Index(usize),
}

/// A path to a field, printed the way Kubernetes prints it: `spec.files[0].path`.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct FieldPath(Vec<Segment>);

impl FieldPath {
    /// Appends one key, which may itself hold dots.
    pub(crate) fn key(mut self, key: impl Into<String>) -> Self {
        self.0.push(Segment::Key(key.into()));
        self
    }

    pub(crate) fn index(mut self, index: usize) -> Self {
        self.0.push(Segment::Index(index));
        self
    }

    pub(crate) fn join(mut self, rest: impl Into<Self>) -> Self {
        self.0.extend(rest.into().0);
        self
    }

    pub(crate) fn segments(&self) -> &[Segment] {
        &self.0
    }

    /// The end of the path from its last key on, such as `files[0]`.
    pub(crate) fn last_key(&self) -> Option<String> {
        let start = self
            .0
            .iter()
            .rposition(|step| matches!(step, Segment::Key(_)))?;
        Some(Self(self.0[start..].to_vec()).to_string())
    }

    /// The value at this path in `document`.
    pub(crate) fn find<'a>(&self, document: &'a Value) -> Option<&'a Value> {
        self.0.iter().try_fold(document, |node, step| match step {
            Segment::Key(key) => node.get(key),
            Segment::Index(index) => node.get(index),
        })
    }
}

/// Reads keys separated by dots. The empty string is the document itself.
impl From<&str> for FieldPath {
    fn from(dotted: &str) -> Self {
        let keys = dotted.split('.').filter(|key| !key.is_empty());
        keys.map(|key| Segment::Key(key.to_owned())).collect()
    }
}

impl From<&[Segment]> for FieldPath {
    fn from(segments: &[Segment]) -> Self {
        Self(segments.to_vec())
    }
}

impl From<&serde_path_to_error::Path> for FieldPath {
    fn from(path: &serde_path_to_error::Path) -> Self {
        use serde_path_to_error::Segment as Step;

        let segments = path.iter().filter_map(|step| match step {
            Step::Seq { index } => Some(Segment::Index(*index)),
            Step::Map { key } => Some(Segment::Key(key.clone())),
            Step::Enum { .. } | Step::Unknown => None,
        });
        segments.collect()
    }
}

impl FromIterator<Segment> for FieldPath {
    fn from_iter<I: IntoIterator<Item = Segment>>(segments: I) -> Self {
        Self(segments.into_iter().collect())
    }
}

impl fmt::Display for FieldPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let is_plain = |c: char| c.is_ascii_alphanumeric() || matches!(c, '-' | '_');
        for (position, segment) in self.0.iter().enumerate() {
            match segment {
                Segment::Index(index) => write!(f, "[{index}]")?,
                Segment::Key(key) if key.is_empty() || !key.chars().all(is_plain) => {
                    write!(f, "[{key:?}]")?;
                }
                Segment::Key(key) if position == 0 => f.write_str(key)?,
                Segment::Key(key) => write!(f, ".{key}")?,
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quotes_keys_that_would_read_as_several_steps() {
        let path = FieldPath::from("spec.files").index(2).key("a.b\n").key("c");
        assert_eq!(path.to_string(), r#"spec.files[2]["a.b\n"].c"#);
    }
}

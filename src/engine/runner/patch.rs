//! What becomes of one template.

use std::sync::Arc;

use serde_json::Value;

use super::diff;

/// What a caller wants beside the text of each patch.
#[derive(Clone, Copy, Default)]
pub(crate) struct Detail {
    /// See [`Edited`].
    pub(crate) edits: bool,
    /// Which generator wrote which field, at the cost of a comparison after every generator.
    pub(crate) traces: bool,
}

impl Detail {
    pub(crate) const TRACES: Self = Self {
        edits: false,
        traces: true,
    };
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Patch {
    /// A JSON Patch.
    pub(crate) text: Arc<[u8]>,
    /// If it was asked for, and the patch is not empty.
    pub(crate) edited: Option<Arc<Edited>>,
}

/// What applying a patch gives. Reading the patch back would cost as much as the generators did.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Edited {
    pub(crate) spec: Value,
    /// The path of each operation.
    pub(crate) paths: Vec<String>,
}

impl Patch {
    /// From `old` to `new`, which is absent if no generator ran. `buffer` is only worked in.
    pub(super) fn new(
        old: &Value,
        new: Option<Value>,
        detail: Detail,
        buffer: &mut Vec<u8>,
    ) -> Self {
        let mut paths = Vec::new();
        buffer.clear();
        diff::print(old, new.as_ref().unwrap_or(old), buffer, |path| {
            paths.extend(detail.edits.then(|| path.to_owned()));
        });
        let spec = new.filter(|_| !paths.is_empty());
        Self {
            text: buffer.as_slice().into(),
            edited: spec.map(|spec| Arc::new(Edited { spec, paths })),
        }
    }
}

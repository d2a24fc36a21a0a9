//! Translates a structural schema for an editor, which sees a value before it is defaulted.

use crate::base::json;
use serde_json::Value;

use super::{draft4, pattern};

/// The JSON Schema (draft 7) that checks what an editor can: neither CEL nor Kubernetes' formats.
pub(crate) fn for_editor(structural: Value) -> Value {
    let mut schema = draft4::convert(structural);
    rewrite(&mut schema);
    schema
}

fn rewrite(schema: &mut Value) {
    let has_default = |name: &str| schema["properties"][name].get("default").is_some();
    let required = json::items(&schema["required"]).iter();
    let required = required.filter(|name| !name.as_str().is_some_and(has_default));
    let required: Vec<_> = required.cloned().collect();
    let Value::Object(node) = schema else { return };

    // Editors use JavaScript's patterns, which have neither Go's flags nor its named classes.
    if let Some(Value::String(source)) = node.remove(pattern::KEYWORD)
        && !["(?i", "(?s", "(?m", "(?P", "[:"]
            .iter()
            .any(|go| source.contains(go))
    {
        node.insert("pattern".into(), source.into());
    }
    node.retain(|keyword, _| {
        !keyword.starts_with("x-") && !["required", "format", "nullable"].contains(&&**keyword)
    });
    if !required.is_empty() {
        node.insert("required".into(), required.into());
    }
    for (exclusive, inclusive) in [
        ("exclusiveMinimum", "minimum"),
        ("exclusiveMaximum", "maximum"),
    ] {
        if node.remove(exclusive).is_some_and(|is_set| is_set == true)
            && let Some(bound) = node.remove(inclusive)
        {
            node.insert(exclusive.into(), bound);
        }
    }
    draft4::rewrite_children(node, rewrite);
}

//! The JSON Patch between two versions of a template's `spec`.

use std::sync::Arc;

use jsonptr::{PointerBuf, Token};
use serde_json::Value;

use crate::base::diff::{Differ, Step, align, are_alike};
use crate::base::json;
use crate::capi::patch::{self, Patch};

const FOR_PATCHES: Differ = Differ {
    descends: |_, values| are_alike(values),
    align: |old, new| Some(align::in_order(old, new)),
};

/// Unlike `json_patch::PatchOperation`, it borrows its value.
struct Operation<'a> {
    op: &'static str,
    path: PointerBuf,
    value: Option<&'a Value>,
}

/// A null `old` stands for a template with no `spec`.
pub(super) fn between(old: &Value, new: &Value) -> Patch {
    // The scripts of one pool take about 10 KiB.
    let mut text = Vec::with_capacity(16 << 10);
    text.push(b'[');
    for (index, Operation { op, path, value }) in operations(old, new).into_iter().enumerate() {
        let separator = if index == 0 { "" } else { "," };
        for piece in [separator, r#"{"op":""#, op, r#"","path":"#] {
            text.extend_from_slice(piece.as_bytes());
        }
        json::print_text(path.as_str(), &mut text);
        if let Some(value) = value {
            text.extend_from_slice(br#","value":"#);
            json::print(value, &mut text);
        }
        text.push(b'}');
    }
    text.push(b']');
    Patch::Text(text.into())
}

/// The same operations, not yet serialised. Their values are moved out of `new`.
pub(super) fn unprinted(old: &Value, mut new: Value) -> Patch {
    let found = operations(old, &new).into_iter();
    let found: Vec<_> = found
        .map(|Operation { op, path, value }| (op, path, value.is_some()))
        .collect();
    // Operations go from a list's start to its end, so each writes at the position that it has in
    // `new`.
    let operations = found.into_iter().map(|(op, path, has_value)| {
        let below_spec = path
            .split_front()
            .map(|(_, rest)| rest)
            .filter(|_| has_value);
        patch::Operation {
            op: op.to_owned(),
            value: below_spec
                .and_then(|rest| rest.resolve_mut(&mut new).ok())
                .map(Value::take),
            path: path.as_str().to_owned(),
            from: None,
        }
    });
    Patch::Operations(Arc::new(operations.collect()))
}

/// The path of each operation.
pub(super) fn paths(old: &Value, new: &Value) -> Vec<String> {
    let operations = operations(old, new).into_iter();
    operations
        .map(|operation| operation.path.to_string())
        .collect()
}

fn operations<'a>(old: &'a Value, new: &'a Value) -> Vec<Operation<'a>> {
    let old = Some(old).filter(|old| !old.is_null() || new.is_null());
    let found = FOR_PATCHES.compare([old, Some(new)]).into_iter();
    let operations = found.map(|difference| {
        let steps = difference.steps.iter().map(|step| match *step {
            Step::Key(key) => Token::new(key),
            Step::Item(_, index) => index.into(),
        });
        Operation {
            op: match difference.values {
                [None, _] => "add",
                [_, None] => "remove",
                _ => "replace",
            },
            path: PointerBuf::from_tokens([Token::new("spec")].into_iter().chain(steps)),
            value: difference.values[1],
        }
    });
    operations.collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn patch<T: serde::de::DeserializeOwned>(old: &Value, new: &Value) -> T {
        serde_json::from_slice(&between(old, new).text()).unwrap()
    }

    #[test]
    fn touches_only_the_entries_that_changed() {
        let old = json!({"files": [{"p": 1}, {"p": 2}, {"p": 3, "a/b": 0}], "same": 1});
        let new = json!({"files": [{"p": 2}, {"p": 3, "a/b": 1}, {"p": 4}], "same": 1});
        assert_eq!(
            patch::<Value>(&old, &new),
            json!([
                {"op": "remove", "path": "/spec/files/0"},
                {"op": "replace", "path": "/spec/files/1/a~1b", "value": 1},
                {"op": "add", "path": "/spec/files/2", "value": {"p": 4}},
            ])
        );
    }

    fn random(rng: &mut fastrand::Rng, depth: u8) -> Value {
        match rng.u8(..if depth == 0 { 2 } else { 6 }) {
            0 => json!(rng.u8(..3)),
            1 => json!(rng.choice([None, Some("a"), Some("b")])),
            2 | 3 => (0..rng.u8(..6)).map(|_| random(rng, depth - 1)).collect(),
            _ => (0..rng.u8(..4))
                .map(|_| {
                    (
                        rng.choice(["a", "~/", "0"]).unwrap(),
                        random(rng, depth - 1),
                    )
                })
                .collect(),
        }
    }

    #[test]
    fn turns_any_value_into_any_other() {
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..5000 {
            let (old, new) = (random(&mut rng, 3), random(&mut rng, 3));
            let mut object = json!({"spec": old});
            let patch: json_patch::Patch = patch(&old, &new);
            json_patch::patch(&mut object, &patch).unwrap();
            assert_eq!(object["spec"], new, "from {old}");
            assert_eq!(
                unprinted(&old, new.clone()).text(),
                between(&old, &new).text()
            );
        }
    }
}

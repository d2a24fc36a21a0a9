//! The JSON Patch between two versions of a template's `spec`.
//!
//! `json_patch::diff` compares lists by position, so removing the first file would rewrite every
//! later one and credit them all to one generator. This one first aligns equal entries.

use jsonptr::{Pointer, PointerBuf, Token};
use serde_json::{Map, Value};

use crate::base::json;

/// Appends the patch, as JSON, and shows each operation's path to `note`. A null `old` stands for a
/// template with no `spec`.
pub(super) fn print(old: &Value, new: &Value, to: &mut Vec<u8>, mut note: impl FnMut(&str)) {
    let mut separator = "";
    to.push(b'[');
    walk(old, new, &mut |op, path, value| {
        for piece in [separator, r#"{"op":""#, op, r#"","path":"#] {
            to.extend_from_slice(piece.as_bytes());
        }
        note(path.as_str());
        json::print_text(path.as_str(), to);
        if let Some(value) = value {
            to.extend_from_slice(br#","value":"#);
            json::print(value, to);
        }
        to.push(b'}');
        separator = ",";
    });
    to.push(b']');
}

/// The path of each operation.
pub(super) fn paths(old: &Value, new: &Value) -> Vec<String> {
    let mut paths = Vec::new();
    walk(old, new, &mut |_, path, _| paths.push(path.to_string()));
    paths
}

/// Takes each operation's name, path and value.
type Sink<'s> = &'s mut dyn FnMut(&str, &Pointer, Option<&Value>);

fn walk(old: &Value, new: &Value, sink: Sink) {
    let path = PointerBuf::from_tokens(["spec"]);
    let mut differ = Differ { path, sink };
    if old.is_null() && !new.is_null() {
        differ.add(new);
    } else {
        differ.compare(old, new);
    }
}

struct Differ<'s> {
    path: PointerBuf,
    sink: Sink<'s>,
}

impl Differ<'_> {
    fn compare(&mut self, old: &Value, new: &Value) {
        match (old, new) {
            (Value::Object(old), Value::Object(new)) => self.objects(old, new),
            (Value::Array(old), Value::Array(new)) => self.lists(old, new),
            _ if old == new => {}
            _ => (self.sink)("replace", &self.path, Some(new)),
        }
    }

    fn objects(&mut self, old: &Map<String, Value>, new: &Map<String, Value>) {
        for key in old.keys().filter(|key| !new.contains_key(*key)) {
            self.at(key, Self::remove);
        }
        for (key, value) in new {
            match old.get(key) {
                Some(before) if before == value => {}
                Some(before) => self.at(key, |differ| differ.compare(before, value)),
                None => self.at(key, |differ| differ.add(value)),
            }
        }
    }

    /// Walks both lists once. An entry that turns up again later is kept, and what stands in its
    /// way is added or removed; two entries that both do not are one entry that was edited.
    fn lists(&mut self, mut old: &[Value], new: &[Value]) {
        let mut index = 0;
        loop {
            match (old, &new[index..]) {
                ([], []) => return,
                ([before, rest @ ..], [after, ..]) if before == after => {
                    (old, index) = (rest, index + 1);
                }
                ([before, rest @ ..], [after, later @ ..])
                    if !(later.contains(before) || rest.contains(after)) =>
                {
                    self.at(index, |differ| differ.compare(before, after));
                    (old, index) = (rest, index + 1);
                }
                ([before, rest @ ..], wanted) if !wanted.contains(before) => {
                    self.at(index, Self::remove);
                    old = rest;
                }
                _ => {
                    self.at(index, |differ| differ.add(&new[index]));
                    index += 1;
                }
            }
        }
    }

    fn at<'t>(&mut self, token: impl Into<Token<'t>>, step: impl FnOnce(&mut Self)) {
        self.path.push_back(token);
        step(self);
        self.path.pop_back();
    }

    fn add(&mut self, value: &Value) {
        (self.sink)("add", &self.path, Some(value));
    }

    fn remove(&mut self) {
        (self.sink)("remove", &self.path, None);
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn patch<T: serde::de::DeserializeOwned>(old: &Value, new: &Value) -> T {
        let mut text = Vec::new();
        print(old, new, &mut text, |_| {});
        serde_json::from_slice(&text).unwrap()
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
        }
    }
}

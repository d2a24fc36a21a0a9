//! No source line shows a credential, however it is spelt and whichever field a finding is about.

use std::collections::HashMap;

use fastrand::Rng;
use serde_json::json;

use super::{MARKER, assert_clean, credential, pick};
use crate::base::finding::{Code, FieldPath, ObjectId, Place};
use crate::engine::variables::sensitive::{FIELDS, Holds};
use crate::input::files::{File, Locator, Manifests, Variables};

const CODE: Code = Code::error("example", "An example.");
const HEAD: &str = "apiVersion: cluster.x-k8s.io/v1beta2\nkind: Cluster\nmetadata: {name: c}\n";

/// `text` as a scalar of YAML, though not always as a valid one.
fn spelt(text: &str, is_flow: bool, rng: &mut Rng) -> String {
    let quoted = json!(text).to_string();
    match rng.u8(..if is_flow { 7 } else { 10 }) {
        0 => quoted,
        1 => format!("'{}'", text.replace('\'', "''")),
        2 => quoted.replace('@', r"\x40").replace('/', r"\/"),
        3 => quoted.replacen(MARKER, &format!("{MARKER}\\\n      "), 1),
        4 => format!("'${{UNSET:={}}}'", text.replace(['\'', '}', '$'], "")),
        5 => format!("&anchor !!str {quoted}"),
        6 => text.replace(": ", ":"),
        7 => format!(">-\n      {text}"),
        8 => format!("\n      {quoted}"),
        _ => format!("\"{text}\""),
    }
}

#[test]
fn no_source_line_shows_the_marker() {
    let mut shown = 0;
    for seed in 0..3000 {
        let rng = &mut Rng::with_seed(seed);
        let (variable, field, holds) = rng.choice(FIELDS).unwrap();
        let path = format!("value.{}.{field}", variable.path);
        let mut keys = path.split_terminator('.').rev();
        let (key, holder) = (keys.next().unwrap(), keys.next().unwrap());
        let is_flow = rng.bool();
        let text = credential(*holds, rng);
        let value = spelt(&text, is_flow, rng);
        let value = match (is_flow, rng.bool()) {
            (true, true) => format!("[{value}]"),
            (false, true) => format!("\n    - {value}"),
            (_, false) => value,
        };
        let key = match *holds {
            // Only a holder that is named as an address gives a misspelt key away.
            Holds::Url if !["managed", "oidc"].contains(&holder) && text.contains('@') => {
                pick(&[key, "misspelt"], rng)
            }
            _ => key,
        };
        let body = if is_flow {
            format!("spec:\n  {holder}: {{a: 1, {key}: {value}, z: 1}}\n")
        } else {
            format!("spec:\n  {holder}:\n    a: 1\n    {key}: {value}\n    z: 1\n")
        };

        let file = File::from_reader("file", format!("{HEAD}{body}").as_bytes()).unwrap();
        let variables = rng.bool().then(|| Variables::new(HashMap::new()));
        let mut problems = Vec::new();
        let manifests = Manifests::parse(vec![file], variables.as_ref(), &mut problems);
        let holder = FieldPath::from("spec").key(holder);
        let fields = ["", "a", key, "z"].map(|key| holder.clone().join(key));
        let fields = fields.into_iter().chain([holder.clone().key(key).index(0)]);
        let id = ObjectId::of(&json!({"kind": "Cluster", "metadata": {"name": "c"}}));
        let locator = Locator::new(&manifests);
        problems.extend(fields.map(|field| {
            let id = id.clone();
            locator.place(
                &CODE.of_field(Place::Object { id, field }, "is wrong"),
                None,
            )
        }));
        let report = format!("{problems:#?}");
        assert_clean(&format!("seed {seed}, with\n{body}\n"), &report);
        shown += usize::from(report.contains("***"));
    }
    assert!(shown > 2000, "only {shown} lines were masked");
}

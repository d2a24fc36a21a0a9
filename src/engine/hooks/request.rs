//! Reads a request's body, and hands it to the engine.

use std::borrow::Borrow;
use std::collections::HashSet;
use std::fmt::Display;

use serde::Deserialize;
use serde_json::Value;

use crate::base::finding::{FieldPath, Finding, Place, Wording};
use crate::capi::wire::{API_VERSION, HolderReference, Hook, Request, Variable};
use crate::engine::item::MALFORMED_REQUEST;
use crate::engine::runner::{Holder, Input, InputItem, Object};

pub(crate) fn parse<'a, T: Deserialize<'a>>(body: &'a [u8]) -> Result<T, Finding> {
    ensure_object(body)?;
    serde_json::from_slice(body).map_err(|error| fault::<T>(body, error))
}

/// serde would also read a struct from a list.
pub(super) fn ensure_object(body: &[u8]) -> Result<(), Finding> {
    match body.trim_ascii_start() {
        [b'{', ..] => Ok(()),
        _ => Err(malformed("".into(), "must be a JSON object")),
    }
}

/// Finds where in `body` parsing a `T` fails, after parsing all or part of it gave `error`.
///
/// Tracking the path would slow every request, so only a bad request is parsed again with tracking.
pub(super) fn fault<'a, T: Deserialize<'a>>(body: &'a [u8], error: impl Display) -> Finding {
    let mut again = serde_json::Deserializer::from_slice(body);
    match serde_path_to_error::deserialize::<_, T>(&mut again) {
        Err(tracked) if tracked.inner().is_data() => {
            malformed(tracked.path().into(), tracked.inner().to_string())
        }
        Err(tracked) => malformed("".into(), tracked.inner().to_string()),
        Ok(_) => {
            let trailing = again.end().err().map(|error| error.to_string());
            malformed("".into(), trailing.unwrap_or_else(|| error.to_string()))
        }
    }
}

/// The Cluster that a request is about.
pub(super) fn cluster<O, J>(request: &Request<O, J>) -> Option<&HolderReference> {
    let mut holders = request.items.iter().map(|item| &item.holder_reference);
    holders.find(|holder| holder.kind == "Cluster")
}

/// Checks the envelope. The engine checks what is in it.
pub(super) fn check<O, J>(hook: Hook, request: &Request<O, J>) -> Vec<Finding> {
    let mut findings = Vec::new();
    if request
        .api_version
        .as_ref()
        .is_some_and(|v| v != API_VERSION)
    {
        findings.push(malformed(
            "apiVersion".into(),
            format!("must be {API_VERSION}"),
        ));
    }
    let is_for_hook = |kind: &str| kind.strip_suffix("Request") == Some(hook.name());
    if request
        .kind
        .as_deref()
        .is_some_and(|kind| !is_for_hook(kind))
    {
        findings.push(malformed(
            "kind".into(),
            format!("must be {}Request", hook.name()),
        ));
    }
    if hook == Hook::GeneratePatches {
        let mut seen = HashSet::new();
        for (index, item) in request.items.iter().enumerate() {
            if item.uid.is_empty() || !seen.insert(&item.uid) {
                let field = FieldPath::from("items").index(index).key("uid");
                findings.push(malformed(
                    field,
                    "must be set, and must be different for each item",
                ));
            }
        }
    }
    findings
}

fn malformed(field: FieldPath, message: impl Into<String>) -> Finding {
    MALFORMED_REQUEST
        .at(Place::Request(field), message)
        .worded(Wording::Unknown)
}

impl<O, J> Request<O, J> {
    pub(super) fn input<'a>(
        &'a self,
        object: impl Fn(&'a O) -> Object<'a>,
        value: impl Fn(&'a J) -> &'a Value,
    ) -> Input<'a> {
        let pairs = |variables: &'a [Variable<J>]| {
            let pairs = variables.iter().map(|v| (v.name.as_str(), value(&v.value)));
            pairs.collect()
        };
        let items = self.items.iter().map(|item| InputItem {
            holder: Holder {
                kind: &item.holder_reference.kind,
                namespace: &item.holder_reference.namespace,
                name: &item.holder_reference.name,
                field_path: &item.holder_reference.field_path,
            },
            object: object(&item.object),
            variables: pairs(&item.variables),
        });
        Input {
            settings: &self.settings,
            variables: pairs(&self.variables),
            items: items.collect(),
            parsed: None,
        }
    }
}

impl<'a, V: Borrow<Value>> From<&'a Request<V, V>> for Input<'a> {
    fn from(request: &'a Request<V, V>) -> Self {
        request.input(|object| object.borrow().into(), V::borrow)
    }
}

//! Paths with slashes. Cluster API runs on Linux, where the `os` functions are the same.

use crate::base::gotemplate::error::Result;
use crate::base::gotemplate::functions::{Call, Function, fixed};
use crate::base::gotemplate::value::Value;

pub const FUNCTIONS: &[Function] = &[
    fixed("base", 1, base),
    fixed("osBase", 1, base),
    fixed("dir", 1, dir),
    fixed("osDir", 1, dir),
    fixed("clean", 1, clean),
    fixed("osClean", 1, clean),
    fixed("ext", 1, extension),
    fixed("osExt", 1, extension),
    fixed("isAbs", 1, is_absolute),
    fixed("osIsAbs", 1, is_absolute),
];

fn base(call: &Call) -> Result<Value> {
    let path = call.str(0)?;
    let nameless = if path.is_empty() { "." } else { "/" };
    call.heap.string(
        path.rsplit('/')
            .find(|name| !name.is_empty())
            .unwrap_or(nameless),
    )
}

fn dir(call: &Call) -> Result<Value> {
    call.heap
        .string(normalize(call.str(0)?.trim_end_matches(|c| c != '/')))
}

fn clean(call: &Call) -> Result<Value> {
    call.heap.string(normalize(call.str(0)?))
}

fn extension(call: &Call) -> Result<Value> {
    let path = call.str(0)?;
    let suffix = path.rfind(['.', '/']).map_or("", |at| &path[at..]);
    call.heap
        .string(if suffix.starts_with('.') { suffix } else { "" })
}

fn is_absolute(call: &Call) -> Result<Value> {
    Ok(call.str(0)?.starts_with('/').into())
}

fn normalize(path: &str) -> String {
    let is_absolute = path.starts_with('/');
    let mut names = Vec::new();
    for name in path.split('/').filter(|name| !matches!(*name, "" | ".")) {
        if name == ".." && (is_absolute || names.last().is_some_and(|last| *last != "..")) {
            names.pop();
        } else {
            names.push(name);
        }
    }
    match names.join("/") {
        path if is_absolute => format!("/{path}"),
        path if path.is_empty() => ".".into(),
        path => path,
    }
}

//! `semverCompare`, `semver`, and the methods of the version that it returns.

use std::cmp::Ordering;

use super::constraint;
use crate::base::gotemplate::error::{Fault, Result, excerpt};
use crate::base::gotemplate::functions::{Call, Function, fixed};
use crate::base::gotemplate::value::{Value, Version};

pub const FUNCTIONS: &[Function] = &[
    fixed("semver", 1, |c| c.heap.version(Version::parse(c.str(0)?)?)),
    fixed("semverCompare", 2, |c| {
        Ok(constraint::allows(c.str(0)?, &Version::parse(c.str(1)?)?, &c.heap.budget)?.into())
    }),
];

/// The methods of every version, and those that only a pointer to one has.
pub const METHODS: [&[Function]; 2] = [VALUE_METHODS, POINTER_METHODS];

const VALUE_METHODS: &[Function] = &[
    fixed("Major", 0, |c| Ok(Value::Uint64(receiver(c)?.numbers[0]))),
    fixed("Minor", 0, |c| Ok(Value::Uint64(receiver(c)?.numbers[1]))),
    fixed("Patch", 0, |c| Ok(Value::Uint64(receiver(c)?.numbers[2]))),
    fixed("Prerelease", 0, |c| c.heap.string(&receiver(c)?.prerelease)),
    fixed("Metadata", 0, |c| c.heap.string(&receiver(c)?.metadata)),
    fixed("String", 0, |c| c.heap.string(receiver(c)?.to_string())),
    fixed("Value", 0, |c| c.heap.string(receiver(c)?.to_string())),
    fixed("IncMajor", 0, |c| increment(c, 0)),
    fixed("IncMinor", 0, |c| increment(c, 1)),
    fixed("IncPatch", 0, |c| increment(c, 2)),
    fixed("SetPrerelease", 1, |c| {
        let prerelease = suffix(c, Version::is_prerelease)?;
        derive(
            c,
            Version {
                prerelease,
                ..receiver(c)?.clone()
            },
        )
    }),
    fixed("SetMetadata", 1, |c| {
        let metadata = suffix(c, Version::is_metadata)?;
        derive(
            c,
            Version {
                metadata,
                ..receiver(c)?.clone()
            },
        )
    }),
];

/// The methods that Go declares on the pointer, and that a derived version therefore lacks.
const POINTER_METHODS: &[Function] = &[
    fixed("Original", 0, |c| c.heap.string(&receiver(c)?.original)),
    fixed("Compare", 1, |c| Ok(Value::Int(compare(c)? as i64))),
    fixed("Equal", 1, |c| {
        Ok((!matches!(c.any(0), Value::Missing) && compare(c)?.is_eq()).into())
    }),
    fixed("LessThan", 1, |c| Ok(compare(c)?.is_lt().into())),
    fixed("LessThanEqual", 1, |c| Ok(compare(c)?.is_le().into())),
    fixed("GreaterThan", 1, |c| Ok(compare(c)?.is_gt().into())),
    fixed("GreaterThanEqual", 1, |c| Ok(compare(c)?.is_ge().into())),
];

pub fn method(version: &Version, name: &str) -> Result<&'static Function> {
    let tables = if version.is_pointer {
        &METHODS[..]
    } else {
        &METHODS[..1]
    };
    tables
        .iter()
        .copied()
        .flatten()
        .find(|method| method.name == name)
        .ok_or_else(|| match name {
            "MarshalJSON" | "MarshalText" | "UnmarshalJSON" | "UnmarshalText" | "Scan" => {
                Fault::unsupported(format!("the method `{name}` of a version"))
            }
            _ => Fault::invalid(format!("this version has no method {}", excerpt(name))),
        })
}

fn receiver<'a>(call: &'a Call) -> Result<&'a Version> {
    match &call.receiver {
        Some(Value::Version(version)) => Ok(version),
        _ => Err(Fault::invalid("this method belongs to a version")),
    }
}

fn compare(call: &Call) -> Result<Ordering> {
    match call.any(0) {
        Value::Version(other) if other.is_pointer => Ok(receiver(call)?.compare(other)),
        _ => Err(call.mismatch(0, "a result of `semver`")),
    }
}

fn increment(call: &Call, part: usize) -> Result<Value> {
    let mut version = receiver(call)?.clone();
    // The patch release after 1.2.3-rc.1 is 1.2.3.
    if part < 2 || version.prerelease.is_empty() {
        version.numbers[part] = version.numbers[part].wrapping_add(1);
    }
    version.numbers[part + 1..].fill(0);
    version.prerelease.clear();
    version.metadata.clear();
    derive(call, version)
}

fn suffix(call: &Call, is_valid: fn(&str) -> bool) -> Result<String> {
    match call.str(0)? {
        text if text.is_empty() || is_valid(text) => Ok(text.into()),
        text => Err(Fault::invalid(format!(
            "{} cannot be part of a version",
            excerpt(text)
        ))),
    }
}

fn derive(call: &Call, version: Version) -> Result<Value> {
    let prefix = if version.original.starts_with('v') {
        "v"
    } else {
        ""
    };
    call.heap.version(Version {
        original: format!("{prefix}{version}"),
        is_pointer: false,
        ..version
    })
}

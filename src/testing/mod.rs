//! Tests over the whole registry, driven by the files in `tests/fixtures/`.

mod callers;
mod fixture;
mod frozen;
mod fuzz;
mod goldens;
mod keys;
mod layers;
mod leaks;
mod management;
pub(crate) mod prism;
mod properties;
mod reference;
mod text;

use std::path::{Path, PathBuf};

pub(crate) use fixture::Fixture;
pub(crate) use frozen::{FREEZE, RELEASED};
pub(crate) use keys::{key_id, key_secret};
pub(crate) use management::{Management, edit, example};

const UPDATE: &str = "UPDATE_GOLDENS";

pub(crate) fn project_path(relative: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(relative)
}

/// Fails unless the file at `path` holds `actual`, or writes it there if asked to.
pub(crate) fn check_generated(path: &Path, actual: &str) {
    let expected = std::fs::read_to_string(path).unwrap_or_default();
    if expected == actual {
        return;
    }
    if std::env::var_os(UPDATE).is_some() {
        return std::fs::write(path, actual).unwrap();
    }
    let same = expected.lines().zip(actual.lines());
    let line = same.take_while(|(old, new)| old == new).count();
    panic!(
        "{}:{} is stale\n- {}\n+ {}\nRun `{UPDATE}=1 cargo test` and review the change.",
        path.display(),
        line + 1,
        expected.lines().nth(line).unwrap_or_default(),
        actual.lines().nth(line).unwrap_or_default(),
    );
}

/// Flags as the command line would parse them.
fn flags<T: clap::Args>(given: &[(&str, &Path)]) -> T {
    let words = given
        .iter()
        .flat_map(|(flag, path)| [Path::new(flag), path]);
    let command = T::augment_args(clap::Command::new("").no_binary_name(true));
    let command = command.arg(clap::Arg::new("from_cluster").long("from-cluster"));
    T::from_arg_matches(&command.get_matches_from(words)).unwrap()
}

//! `${VAR}` as clusterctl substitutes it: in a file's text, comments included, before any parsing.

mod env_file;
mod expand;
mod flux;
mod operators;
#[cfg(test)]
mod tests;

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use super::problem::{BAD_SUBSTITUTION, INPUT_TOO_LARGE, UNSET_ENV};
use super::source::Source;
use super::{File, MAX_FILE_BYTES, Problem};
use expand::Fault;
pub(super) use expand::{Substituted, names_in};

/// The values that `${VAR}` can have.
#[derive(Clone, Debug, Default)]
pub(crate) struct Variables {
    environment: HashMap<String, String>,
    from_files: HashMap<String, String>,
    /// Whether Flux's rules apply: every form without a default needs a value, and a form must not
    /// contain spaces.
    is_flux: bool,
}

impl Variables {
    pub(crate) fn new(environment: HashMap<String, String>) -> Self {
        Self {
            environment,
            ..Self::default()
        }
    }

    /// Reads and adds each of `paths`, in order.
    pub(crate) fn read_files(
        &mut self,
        paths: &[PathBuf],
        read: impl Fn(&Path) -> Result<File, Problem>,
        problems: &mut Vec<Problem>,
    ) {
        for path in paths {
            problems.extend(read(path).and_then(|file| self.add_file(file)).err());
        }
    }

    /// Adds the lines of an env file, which replace those of earlier files.
    pub(crate) fn add_file(&mut self, file: File) -> Result<(), Problem> {
        env_file::read(&Source::new(file), self)
    }

    /// As in clusterctl, the environment wins over a file.
    fn get(&self, name: &str) -> Option<&str> {
        let value = self
            .environment
            .get(name)
            .or_else(|| self.from_files.get(name));
        value.map(String::as_str)
    }

    /// `text` with every form replaced, unless one is malformed or has no value.
    pub(crate) fn fill_in(&self, text: &str) -> Option<String> {
        Some(expand::expand(text, self).ok()?.text().to_owned())
    }

    /// The sources in which every form has been replaced. The others become problems.
    pub(super) fn substitute(
        &self,
        sources: Vec<Source>,
        problems: &mut Vec<Problem>,
    ) -> Vec<Source> {
        let mut unset = BTreeSet::new();
        let mut first_use = None;
        let mut done = Vec::new();
        for source in sources {
            if source.is_settled() {
                done.push(source);
                continue;
            }
            match expand::expand(source.written(), self) {
                Ok(substituted) => done.push(source.with(substituted)),
                Err((offset, Fault::Unset(names))) => {
                    first_use.get_or_insert_with(|| source.fault_at(offset));
                    unset.extend(names);
                }
                Err((offset, fault)) => problems.push(fault.problem().at(source.fault_at(offset))),
            }
        }
        let unset = Fault::Unset(unset).problem();
        problems.extend(first_use.map(|location| unset.at(location)));
        done
    }
}

impl Fault {
    fn problem(self) -> Problem {
        match self {
            Self::Unset(names) => {
                let (have, them) = if names.len() == 1 {
                    ("has", "it")
                } else {
                    ("have", "them")
                };
                let names = Vec::from_iter(names).join(", ");
                UNSET_ENV
                    .about(format!("{names} {have} no value"))
                    .help(format!(
                        "set {them} in an --env-file, or export {them} and pass --env"
                    ))
            }
            Self::Malformed => BAD_SUBSTITUTION
                .about("this is not a `${VAR}` form that clusterctl accepts")
                .help("write `${VAR}` or `${VAR:=default}`, or `$${` for a literal `${`"),
            Self::TooDeep => INPUT_TOO_LARGE.about(format!(
                "`${{VAR}}` forms nest more than {} levels deep",
                expand::MAX_DEPTH
            )),
            Self::TooLarge => INPUT_TOO_LARGE.about(format!(
                "substitution makes the file larger than {} MiB",
                MAX_FILE_BYTES >> 20
            )),
        }
    }
}

/// Help for an error about `text`, if that holds a `${VAR}` and nothing was substituted.
pub(crate) fn leftover_help(text: &str) -> Option<String> {
    let mut names = text
        .split("${")
        .skip(1)
        .map(|form| expand::name_in(form.trim_start()));
    let name = names.find(|name| !name.is_empty())?;
    // The text may be a password that only looks like a variable.
    let is_usual = !name.contains(char::is_lowercase) && text.contains('}');
    let name = if is_usual { name } else { "VAR" };
    Some(format!(
        "`${{{name}}}` is substituted only with --env or --env-file"
    ))
}

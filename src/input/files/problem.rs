//! Faults of the input as a whole, which belong to no object and so are not findings.

use std::fmt;

use super::Location;
use crate::base::finding::Code;

pub(super) const UNREADABLE_FILE: Code = Code::error(
    "unreadable-file",
    "A path does not exist or cannot be opened, a folder holds no `.yaml`, `.yml` or `.json` \
     file, or a file is neither UTF-8 nor UTF-16 with a byte order mark.",
);
pub(super) const INVALID_SYNTAX: Code = Code::error(
    "invalid-syntax",
    "A file is not YAML or JSON that kubectl would read, or a line of an `--env-file` is not \
     `NAME=value`.",
);
pub(super) const REPEATED_KEY: Code = Code::warning(
    "repeated-key",
    "A YAML mapping has the same key twice. As with kubectl, only the last value is used, and the \
     earlier value is lost.",
);
pub(super) const INPUT_TOO_LARGE: Code = Code::error(
    "input-too-large",
    "A file, or all the files of one option together, exceeds the limit on size, nodes, nesting \
     or alias expansion that the message states. Split the input into smaller files or several \
     runs, or replace the YAML aliases with their content.",
);
pub(super) const NOT_AN_OBJECT: Code = Code::error(
    "not-an-object",
    "A document, or an item of a `List`, lacks `apiVersion` or `kind`, so kubectl would refuse \
     it. A stray `---` in the middle of an object is a common cause.",
);
pub(super) const SKIPPED_FILE: Code = Code::notice(
    "skipped-file",
    "A file that was found in a folder has no document that looks like a Kubernetes object. \
     topopatch skips the file, assuming that it is for another tool, like Helm values or \
     `Chart.yaml`.",
);
pub(crate) const ENCRYPTED: Code = Code::error(
    "encrypted",
    "SOPS has encrypted a Cluster, a class or a template, or a Flux variable that one of them \
     needs. topopatch cannot decrypt it. Encrypted Secrets are fine, because topopatch does not \
     need their values.",
);
pub(super) const BAD_SUBSTITUTION: Code = Code::error(
    "bad-substitution",
    "With `--env` or `--env-file`, the input has a `${` that does not start a substitution that \
     clusterctl accepts. To keep a literal `${`, such as in a shell script inside a manifest, \
     write `$${`.",
);
pub(super) const UNSET_ENV: Code = Code::error(
    "unset-env",
    "With `--env` or `--env-file`, a `${VAR}` has neither a value nor a default. As in \
     clusterctl, the first use of a variable in a file decides whether it has a default, an empty \
     default counts as no default, and variables in comments need values too. This finding also \
     appears when a Flux Kustomization does not set a variable that a Cluster, a class or a \
     template uses without a default.",
);

/// Every code of this module, for the manual.
pub(crate) const CODES: &[&Code] = &[
    &UNREADABLE_FILE,
    &INVALID_SYNTAX,
    &REPEATED_KEY,
    &INPUT_TOO_LARGE,
    &NOT_AN_OBJECT,
    &SKIPPED_FILE,
    &ENCRYPTED,
    &BAD_SUBSTITUTION,
    &UNSET_ENV,
];

#[derive(Clone, Debug)]
pub(crate) struct Problem {
    pub(crate) code: &'static Code,
    pub(crate) message: String,
    pub(crate) help: Vec<String>,
    pub(crate) location: Option<Box<Location>>,
}

pub(super) fn too_large_together(excess: impl fmt::Display) -> Problem {
    let problem = INPUT_TOO_LARGE.about(format!("the files together have {excess}"));
    problem.help("give them in several runs, such as one for each namespace")
}

impl Code {
    pub(crate) fn about(&'static self, message: impl Into<String>) -> Problem {
        Problem {
            code: self,
            message: message.into(),
            help: Vec::new(),
            location: None,
        }
    }
}

impl Problem {
    pub(crate) fn help(self, help: impl Into<String>) -> Self {
        self.maybe_help(Some(help.into()))
    }

    pub(crate) fn maybe_help(mut self, help: Option<String>) -> Self {
        self.help.extend(help);
        self
    }

    pub(crate) fn at(self, location: Location) -> Self {
        self.maybe_at(Some(location))
    }

    pub(crate) fn maybe_at(mut self, location: Option<Location>) -> Self {
        self.location = location.map(Box::new);
        self
    }
}

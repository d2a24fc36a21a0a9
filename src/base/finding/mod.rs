//! Findings: what is wrong, where, and how to fix it.
//!
//! A finding is data, so that a hook response and a terminal can each show it their own way. Its
//! text is the same for the same input, and never holds a value that could be a credential.

mod path;
mod place;
mod suggest;
mod words;

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

pub(crate) use path::{FieldPath, Segment};
pub(crate) use place::{ObjectId, Owner, Place};
pub(crate) use suggest::did_you_mean;
pub(crate) use words::{counted, first_few};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Severity {
    Error,
    Warning,
    /// There is nothing to fix, so `--deny-warnings` lets it pass.
    Notice,
}

impl Severity {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Error => "error",
            Self::Warning => "warning",
            Self::Notice => "notice",
        }
    }
}

/// A kind of finding. Users search for its name, so the name is stable.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Code {
    pub(crate) severity: Severity,
    pub(crate) name: &'static str,
    /// The entry in the manual.
    pub(crate) description: &'static str,
    /// The initial `stops_since` of each finding with this code.
    pub(crate) stops_since: u32,
}

impl Code {
    /// A fault that stops the Cluster. `description` is the entry in the manual.
    #[must_use]
    pub const fn error(name: &'static str, description: &'static str) -> Self {
        Self {
            severity: Severity::Error,
            name,
            description,
            stops_since: 0,
        }
    }

    /// A likely mistake, which stops nothing.
    #[must_use]
    pub const fn warning(name: &'static str, description: &'static str) -> Self {
        Self {
            severity: Severity::Warning,
            name,
            description,
            stops_since: 0,
        }
    }

    pub(crate) const fn notice(name: &'static str, description: &'static str) -> Self {
        Self {
            severity: Severity::Notice,
            name,
            description,
            stops_since: 0,
        }
    }

    /// Applies [`Finding::since`] to every finding with this code.
    pub(crate) const fn since(mut self, version: u32) -> Self {
        self.stops_since = version;
        self
    }

    /// Applies [`Finding::at_admission`] to every finding with this code.
    pub(crate) const fn at_admission(self) -> Self {
        self.since(u32::MAX)
    }

    /// A finding whose message continues a sentence that starts with the field's name, as in "must
    /// be set".
    pub(crate) fn of_field(&'static self, place: Place, message: impl Into<String>) -> Finding {
        self.at(place, message).worded(Wording::Predicate)
    }

    /// A finding whose message is a whole sentence.
    pub(crate) fn at(&'static self, place: Place, message: impl Into<String>) -> Finding {
        Finding {
            code: self,
            place,
            message: message.into(),
            help: None,
            affects: BTreeSet::new(),
            wording: Wording::Sentence,
            stops_since: self.stops_since,
        }
    }
}

/// One fault, and the place to fix it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Finding {
    pub(crate) code: &'static Code,
    pub(crate) place: Place,
    pub(crate) message: String,
    pub(crate) help: Option<String>,
    /// The pools, or the control plane, that the fault reaches.
    pub(crate) affects: BTreeSet<Owner>,
    wording: Wording,
    /// The first version of the handlers under which this error stops a running Cluster. It is 0 if
    /// the error stops the Cluster now.
    stops_since: u32,
}

/// How a message reads without the path of its field before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Wording {
    Sentence,
    /// It needs the field's name as its subject.
    Predicate,
    /// Another program wrote the message, so it may be a sentence or a predicate.
    Unknown,
}

impl Finding {
    /// Adds what to do about it.
    #[must_use]
    pub fn help(self, help: impl Into<String>) -> Self {
        self.maybe_help(Some(help.into()))
    }

    pub(crate) fn maybe_help(mut self, help: Option<String>) -> Self {
        self.help = help;
        self
    }

    pub(crate) fn affecting(mut self, owner: &Owner) -> Self {
        if *owner != Owner::Cluster {
            self.affects.insert(owner.clone());
        }
        self
    }

    pub(crate) fn worded(mut self, wording: Wording) -> Self {
        self.wording = wording;
        self
    }

    /// The message for a heading that has no path before it.
    pub(crate) fn sentence(&self) -> String {
        match (self.wording, self.place.field_name()) {
            (Wording::Predicate, Some(name)) => format!("{name} {}", self.message),
            (Wording::Unknown, Some(name)) => format!("{name}: {}", self.message),
            _ => self.message.clone(),
        }
    }

    pub(crate) fn is_error(&self) -> bool {
        self.code.severity == Severity::Error
    }

    /// Lets handlers before `version` keep reconciling a Cluster that has this error. The commands
    /// and the webhook refuse the error under every version.
    pub(crate) fn since(mut self, version: u32) -> Self {
        self.stops_since = version;
        self
    }

    /// Lets every handler keep reconciling a Cluster that has this error.
    pub(crate) fn at_admission(self) -> Self {
        self.since(u32::MAX)
    }

    /// Records which version of the handlers reported the finding.
    pub(crate) fn found_under(&mut self, version: u32) {
        if self.stops_since <= version {
            self.stops_since = 0;
        }
    }

    /// Whether this is an error that stops Cluster API from reconciling the Cluster.
    pub(crate) fn stops(&self) -> bool {
        self.is_error() && self.stops_since == 0
    }

    /// Whether it is an error that a running Cluster may have.
    pub(crate) fn is_tolerated(&self) -> bool {
        self.is_error() && !self.stops()
    }

    /// Whether `new` is the same fault, affects no additional pool, and stops the Cluster only if
    /// this finding does.
    pub(crate) fn covers(&self, new: &Self) -> bool {
        (self.code, &self.place, &self.message) == (new.code, &new.place, &new.message)
            && new.affects.is_subset(&self.affects)
            && (self.stops() || !new.stops())
    }

    /// The affected pools in words, such as `MachineDeployment md-0, MachineDeployment md-1`.
    pub(crate) fn affected(&self) -> Option<String> {
        first_few(self.affects.iter())
    }
}

/// One line, for a hook response or a log.
impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let severity = self.code.severity.name();
        write!(f, "{severity}[{}] {}", self.code.name, self.place)?;
        if let Some(affected) = self.affected() {
            write!(f, " ({affected})")?;
        }
        write!(f, ": {}", self.message)?;
        match &self.help {
            Some(help) => write!(f, " (help: {help})"),
            None => Ok(()),
        }
    }
}

/// Sorts findings, errors first, and joins those that differ only in the pools they affect.
///
/// Cluster API sends pools in random order, and a message that changed with it would rewrite the
/// Cluster's condition on every reconcile.
pub(crate) fn normalise(findings: impl IntoIterator<Item = Finding>) -> Vec<Finding> {
    let mut joined: BTreeMap<Finding, BTreeSet<Owner>> = BTreeMap::new();
    for mut finding in findings {
        let affects = std::mem::take(&mut finding.affects);
        joined.entry(finding).or_default().extend(affects);
    }
    joined
        .into_iter()
        .map(|(finding, affects)| Finding { affects, ..finding })
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    const CODE: Code = Code::error("example", "An example.");

    #[test]
    fn a_heading_names_the_field_unless_it_has_a_subject() {
        let sentence = |field: FieldPath, wording, message| {
            let (set_by, name) = (Owner::Cluster, "site".to_owned());
            let place = Place::Variable {
                set_by,
                name,
                field,
            };
            CODE.at(place, message).worded(wording).sentence()
        };
        let entry = FieldPath::from("a.racks").index(1);
        assert_eq!(
            sentence(entry, Wording::Predicate, "is empty"),
            "racks[1] is empty"
        );
        assert_eq!(
            sentence("".into(), Wording::Predicate, "lacks a rack"),
            "site lacks a rack"
        );
        assert_eq!(
            sentence("a".into(), Wording::Sentence, "unknown field"),
            "unknown field"
        );
        assert_eq!(
            sentence("a".into(), Wording::Unknown, "Too few."),
            "a: Too few."
        );
    }

    #[test]
    fn one_fault_in_many_pools_is_one_short_finding() {
        let findings = (0..8).rev().map(|n| {
            let place = Place::Variable {
                set_by: Owner::Cluster,
                name: "workerConfig".into(),
                field: "taints".into(),
            };
            CODE.at(place, "is wrong").affecting(&Owner::Pool {
                kind: "Pool".into(),
                name: n.to_string(),
            })
        });
        let lines: Vec<_> = normalise(findings).iter().map(Finding::to_string).collect();
        assert_eq!(
            lines,
            [
                "error[example] spec.topology.variables.workerConfig.value.taints \
              (Pool 0, Pool 1, Pool 2, Pool 3, Pool 4 and 3 more): is wrong"
            ]
        );
    }
}

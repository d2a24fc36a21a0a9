//! Reports the possible effects of a change that no rendered object shows.

use std::collections::BTreeSet;

use itertools::Itertools;
use serde_json::Value;

use super::Sources;
use super::pairs::Pair;
use crate::analysis::classes::{identity, is_class_or_template};
use crate::analysis::namesakes::Namesakes;
use crate::base::finding::{Code, Finding, ObjectId, Place, Severity, first_few};
use crate::capi::Object;
use crate::input::files::{CIPHERTEXT, Problem};
use crate::input::repository::{MISSING_PROGRAM, SOURCE_CHANGED, Source};
use crate::resources::secrets;

pub(super) const ONLY_BEFORE: Code = Code::notice(
    "only-before",
    "A Cluster, a ClusterClass or a template exists only before the change. `diff` assumes that \
     the object stays, as it would after `kubectl apply`. If your tool deletes the objects that \
     are removed from the files, pass `--prune` to see the effect.",
);

pub(super) const SECRET_CHANGED: Code = Code::warning(
    "secret-changed",
    "A Secret that SOPS has encrypted changes. `diff` can read the Secret's keys but cannot check \
     its values. Changing only a login or a CA replaces no machine, so running machines keep the \
     old value.",
);

/// Restates a problem that was found in a past revision. An error there hides the earlier state of
/// the Clusters.
pub(super) fn in_history(mut problem: Problem) -> Option<Problem> {
    if problem.code.severity != Severity::Error {
        return None;
    }
    if *problem.code != MISSING_PROGRAM {
        problem.message = format!(
            "part of the state before the change cannot be read: {}",
            problem.message
        );
        problem.help = vec![
            "the Clusters in that part are reported as created, but may already exist".to_owned(),
        ];
        problem.code = &SOURCE_CHANGED;
    }
    Some(problem)
}

/// Reports the sources that cannot be read: a warning if the source changes, and a notice if it
/// does not.
pub(super) fn sources(sources: &Sources) -> Vec<Problem> {
    let [earlier, shared, later] = &sources.upstream;
    let [before, after] =
        [earlier, later].map(|side| side.iter().into_group_map_by(|source| &source.name));
    let is_same = |one: &Source, other: &Source| {
        one.state == other.state && one.gap.is_some() == other.gap.is_some()
    };
    let mut problems: Vec<_> = shared.iter().filter_map(Source::notice).collect();
    let warning = |source: &Source, what: &str| {
        let message = match &source.gap {
            Some(gap) => format!(
                "{} {what}, and diff cannot see what that does, because {gap}",
                source.name
            ),
            None => format!(
                "{} has a different source or destination than before, such as another branch",
                source.name
            ),
        };
        let help = "if it holds no Cluster, class or template, annotate it with topopatch.io/allow: source-changed";
        SOURCE_CHANGED
            .about(message)
            .help(help)
            .maybe_at(source.location.clone())
    };
    for source in later {
        let olds = before.get(&source.name).map_or(&[][..], Vec::as_slice);
        // The change itself cannot vouch for a source that was there before.
        let is_accepted = source.is_accepted && olds.iter().all(|old| old.is_accepted);
        let is_unknown = source.state.is_null() || sources.is_live();
        if is_accepted || is_unknown || olds.iter().any(|old| is_same(old, source)) {
            problems.extend(source.notice());
        } else if !olds.is_empty() {
            problems.push(warning(source, "changes"));
        } else if source.gap.is_some() {
            problems.push(warning(source, "is added"));
        }
    }
    for source in earlier
        .iter()
        .filter(|source| source.gap.is_some() && !source.is_accepted)
    {
        let news = after.get(&source.name).map_or(&[][..], Vec::as_slice);
        let olds = before.get(&source.name).map_or(0, Vec::len);
        if !sources.lists_all() {
            problems.extend(source.notice().filter(|_| news.is_empty()));
        } else if !source.state.is_null()
            && news.len() < olds
            && !news.iter().any(|new| is_same(source, new))
        {
            problems.push(warning(source, "is removed"));
        }
    }
    problems
}

/// Reports the SOPS-encrypted Secrets whose ciphertext is new on the later side. A Secret with an
/// encrypted name never matches an earlier Secret.
pub(super) fn secrets(sources: &Sources) -> Vec<Finding> {
    let is_encrypted = |object: &&Value| {
        secrets::is_encrypted(object) && object.get("data").or(object.get("stringData")).is_some()
    };
    let earlier: Vec<_> = sources.earlier().into_iter().filter(is_encrypted).collect();
    let before = Namesakes::of(earlier.iter().copied());
    let is_hidden = |object: &Value| Object(object).name().starts_with(CIPHERTEXT);
    let is_changed = |new: &&Value| match before.find(identity(new)) {
        Some(old) => ["data", "stringData"]
            .iter()
            .any(|key| old[key] != new[key]),
        None => is_hidden(new) && earlier.iter().any(|old| is_hidden(old)),
    };
    let finding = |object: &Value| {
        let id = ObjectId::of(object);
        let subject = if is_hidden(object) {
            "a Secret".to_owned()
        } else {
            id.to_string()
        };
        let field = if object.get("data").is_some() {
            "data"
        } else {
            "stringData"
        }
        .into();
        SECRET_CHANGED.at(
            Place::Object { id, field },
            format!("{subject} changes, and its values are encrypted with SOPS"),
        )
    };
    sources
        .later()
        .iter()
        .filter(is_encrypted)
        .filter(is_changed)
        .map(finding)
        .collect()
}

/// Names the Clusters, classes and templates that stay although the later side lacks them.
pub(super) fn only_before(sources: &Sources, pairs: &[Pair]) -> Option<Problem> {
    let [_, shared] = sources.own_and_shared();
    let named = Namesakes::of(shared.iter().chain(sources.later()));
    let kept = pairs
        .iter()
        .filter(|pair| pair.is_kept)
        .filter_map(|pair| pair.clusters[0].as_deref());
    let others = sources
        .earlier()
        .into_iter()
        .filter(|object| is_class_or_template(object));
    let left = kept
        .chain(others)
        .filter(|object| !sources.is_whole && named.find(identity(object)).is_none());
    let left: BTreeSet<_> = left.map(ObjectId::of).collect();
    let kinds = left.iter().into_group_map_by(|id| {
        ["Cluster", "ClusterClass"]
            .iter()
            .position(|kind| id.kind == *kind)
    });
    let lists = [Some(0), Some(1), None].map(|kind| first_few(kinds.get(&kind)?.iter()));
    let lists = lists.into_iter().flatten().join("; ");
    let notice = ONLY_BEFORE.about(format!(
        "these objects exist only before the change, and are assumed to stay: {lists}"
    ));
    (!left.is_empty()).then(|| {
        notice
            .help("if your tool deletes the objects that are removed from the files, pass --prune")
    })
}

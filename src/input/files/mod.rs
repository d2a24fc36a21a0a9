//! Parses manifest files into Kubernetes objects, and maps the objects' fields back to their lines.

mod documents;
mod excerpt;
mod file;
mod locate;
mod objects;
mod origin;
mod position;
mod problem;
mod recipe;
mod source;
#[cfg(test)]
mod tests;
mod variables;

use rayon::iter::Either;
use rayon::prelude::*;
use serde_json::Value;

use crate::base::finding::FieldPath;
use crate::base::json;
use crate::base::yaml::{Count, Quota};
use crate::capi::Object;
use documents::{Document, MAX_ERRORS, MAX_IN_FILE, Parsed};
pub(crate) use excerpt::{Excerpt, MASK, is_sensitive_key, mask_field, mask_urls};
pub(crate) use file::{
    Entry, File, check_total, holds_nothing, is_manifest, is_visible, manifests_in, read_all,
    read_entries, unreadable,
};
pub(crate) use locate::{Locator, variable_path};
pub(crate) use objects::CIPHERTEXT;
pub(crate) use problem::{CODES, ENCRYPTED, Problem};
pub(crate) use recipe::{Ingredient, Recipe, Scope, Setting};
pub(crate) use source::Location;
use source::Source;
pub(crate) use variables::{Variables, leftover_help};

/// The most text that one file may hold, before or after substitution.
pub(super) const MAX_FILE_BYTES: usize = 64 << 20;
/// The most text that the files of one option may hold together.
pub(super) const MAX_TOTAL_BYTES: usize = 8 * MAX_FILE_BYTES;
const MAX_IN_TOTAL: Count = Count {
    nodes: 5 * MAX_IN_FILE.nodes,
    mappings: 5 * MAX_IN_FILE.mappings,
};

/// The objects of some files, in order and with every `List` flattened.
#[derive(Debug, Default)]
pub(crate) struct Manifests {
    objects: Vec<Value>,
    /// The origin of each of `objects`.
    origins: Vec<Origin>,
    sources: Vec<(Source, Vec<Document>)>,
}

/// Where an object was written.
#[derive(Debug)]
struct Origin {
    source: usize,
    document: usize,
    /// The path from the document to the object. It is empty unless the object is in a `List`.
    path: FieldPath,
}

impl Manifests {
    /// Parses `files`, first replacing `${VAR}` if there are `variables`.
    ///
    /// What cannot be read is left out and added to `problems`, so that one run reports it all.
    pub(crate) fn parse(
        files: Vec<File>,
        variables: Option<&Variables>,
        problems: &mut Vec<Problem>,
    ) -> Self {
        let (mut manifests, sources) = (Self::default(), files.into_iter().map(Source::new));
        manifests.add_written(sources.collect(), variables, problems);
        manifests
    }

    /// Adds more `files`. Files with objects from an API server come first. Nothing is substituted
    /// in those, because their scripts contain `${…}` that is meant for a shell.
    pub(crate) fn extend_with_dumps(
        &mut self,
        files: Vec<File>,
        variables: Option<&Variables>,
        problems: &mut Vec<Problem>,
    ) {
        let quota = Quota::new(MAX_IN_TOTAL);
        let sort = |file: File| {
            // The others need not be parsed to tell.
            let may_be_dump = file.text().contains("resourceVersion");
            let (source, mut found) = (Source::new(file), Vec::new());
            let parsed = may_be_dump.then(|| documents::parse(&source, &quota, &mut found));
            match parsed.filter(|parsed| parsed.iter().any(|(_, value)| is_dump(value))) {
                Some(parsed) => Either::Left((source, parsed, found)),
                None => Either::Right(source),
            }
        };
        let (dumps, written) = files.into_par_iter().partition_map(sort);
        self.add_parsed(dumps, &quota, problems);
        self.add_written(written, variables, problems);
    }

    fn add_written(
        &mut self,
        mut sources: Vec<Source>,
        variables: Option<&Variables>,
        problems: &mut Vec<Problem>,
    ) {
        if let Some(variables) = variables {
            sources = variables.substitute(sources, problems);
        }
        self.add_all(sources, &Quota::new(MAX_IN_TOTAL), problems);
    }

    fn add_all(&mut self, sources: Vec<Source>, quota: &Quota, problems: &mut Vec<Problem>) {
        let parse = |source| {
            let mut found = Vec::new();
            let parsed = documents::parse(&source, quota, &mut found);
            (source, parsed, found)
        };
        self.add_parsed(
            sources.into_par_iter().map(parse).collect(),
            quota,
            problems,
        );
    }

    fn add_parsed(
        &mut self,
        all: Vec<(Source, Parsed, Vec<Problem>)>,
        quota: &Quota,
        problems: &mut Vec<Problem>,
    ) {
        if let Err(limit) = quota.check() {
            return problems.push(problem::too_large_together(limit));
        }
        for (source, parsed, found) in all {
            if objects::is_foreign(&source, &parsed, &found) {
                let message = format!(
                    "skipped {}, which holds no Kubernetes object",
                    source.name()
                );
                problems.push(problem::SKIPPED_FILE.about(message));
            } else {
                problems.extend(found);
                self.add(source, parsed, problems);
            }
        }
    }

    /// Returns the objects, each of which has a string `apiVersion` and `kind`.
    pub(crate) fn objects(&self) -> &[Value] {
        &self.objects
    }

    /// Returns only the objects, for files that no finding needs to point into.
    pub(crate) fn into_objects(self) -> Vec<Value> {
        self.objects
    }

    fn add(&mut self, source: Source, parsed: Parsed, problems: &mut Vec<Problem>) {
        let (documents, values): (Vec<_>, Vec<_>) = parsed.into_iter().unzip();
        let mut faults = 0;
        for (index, (document, value)) in documents.iter().zip(values).enumerate() {
            objects::flatten(value, &mut |path, object| match object {
                Ok(object) if let Some(problem) = objects::encrypted(&object) => {
                    problems.push(problem.at(source.locate(
                        document,
                        &object,
                        path,
                        "sops".into(),
                    )));
                }
                Ok(object) => {
                    self.objects.push(object);
                    self.origins.push(Origin {
                        source: self.sources.len(),
                        document: index,
                        path,
                    });
                }
                Err(_) if faults == MAX_ERRORS => {}
                Err(problem) => {
                    faults += 1;
                    problems.push(problem.at(position::in_document(&source, document, &path)));
                }
            });
        }
        self.sources.push((source, documents));
    }
}

/// Whether a document is an object from an API server, or a list with one.
fn is_dump(document: &Value) -> bool {
    let mut objects = json::items(&document["items"]).iter().chain([document]);
    objects.any(|object| Object(object).is_stored())
}

//! Joins the findings that several Clusters share, as they do when they are built from one base.

use std::collections::HashMap;

use super::{Diagnostic, Report};

impl Report {
    /// Returns each distinct finding once, at the first Cluster that has it, with the names of all
    /// affected Clusters.
    pub(crate) fn distinct(&self) -> Vec<Diagnostic> {
        let (mut distinct, mut seen) = (Vec::<Diagnostic>::new(), HashMap::new());
        for found in &self.diagnostics {
            let Some(cluster) = found.object.as_ref().filter(|id| id.kind == "Cluster") else {
                distinct.push(found.clone());
                continue;
            };
            let problem = &found.problem;
            let key = (
                problem.code.name,
                &problem.message,
                &problem.help,
                &found.field,
                &found.affects,
            );
            let position = *seen.entry(key).or_insert(distinct.len());
            match distinct.get_mut(position) {
                Some(first) => {
                    if first.clusters.is_empty() {
                        first.clusters.extend(first.object.clone());
                    }
                    first.clusters.push(cluster.clone());
                }
                None => distinct.push(found.clone()),
            }
        }
        distinct
    }
}

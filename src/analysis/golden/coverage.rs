//! The patches and generators that no case exercised.

use std::collections::BTreeMap;

use serde_json::Value;

use crate::analysis::provenance::Blame;
use crate::base::finding::ObjectId;

/// Whether each patch and generator was exercised, by class. A class that no case renders has an
/// empty map.
#[derive(Default)]
pub(super) struct Coverage(BTreeMap<ObjectId, BTreeMap<(Kind, String), bool>>);

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Kind {
    /// Stands for the class as a whole, which may have no patch.
    Class,
    Patch,
    Generator,
}

impl Coverage {
    /// What one case, with these `objects` for its input, exercised.
    pub(super) fn of(objects: &[Value], blames: &[Blame]) -> Self {
        let classes = objects.iter().filter(|o| o["kind"] == "ClusterClass");
        let mut coverage = Self(
            classes
                .map(|c| (ObjectId::of(c), BTreeMap::new()))
                .collect(),
        );
        for blame in blames {
            let patches = blame.patches.iter();
            let patches = patches.map(|(name, ran)| ((Kind::Patch, name.clone()), *ran));
            let generators = blame.generators.iter();
            let generators = generators.map(|(&name, ran)| ((Kind::Generator, name.into()), *ran));
            let class = ((Kind::Class, String::new()), true);
            let steps = patches.chain(generators).chain([class]).collect();
            coverage.add(Self([(blame.class.clone(), steps)].into()));
        }
        coverage
    }

    pub(super) fn add(&mut self, other: Self) {
        for (class, steps) in other.0 {
            let known = self.0.entry(class).or_default();
            for (step, ran) in steps {
                *known.entry(step).or_default() |= ran;
            }
        }
    }

    /// Returns one line for each class and kind of step that has unexercised steps.
    pub(super) fn gaps(&self) -> Vec<String> {
        let mut lines = Vec::new();
        for (class, steps) in &self.0 {
            if steps.is_empty() {
                lines.push(format!("{class}, which no case renders"));
            }
            for (kind, noun) in [(Kind::Patch, "patches"), (Kind::Generator, "generators")] {
                let idle = steps.iter().filter(|((k, _), ran)| *k == kind && !**ran);
                let idle: Vec<_> = idle.map(|((_, name), _)| name.as_str()).collect();
                if !idle.is_empty() {
                    lines.push(format!("{noun} of {class}: {}", idle.join(", ")));
                }
            }
        }
        lines
    }
}

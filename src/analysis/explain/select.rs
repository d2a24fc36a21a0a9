//! Matches the OBJECT and FIELD arguments against objects and fields, ignoring case.

use crate::analysis::provenance::{Blame, Blamed, Field};
use crate::base::finding::{ObjectId, Owner, Segment};

const CONTROL_PLANE: &str = "control-plane";

/// Whether each part of `query`, between slashes, is one of the object's [`aliases`].
pub(crate) fn is_object(query: &str, blame: &Blame, blamed: &Blamed) -> bool {
    let aliases = aliases(blame, blamed);
    let is_alias = |part: &str| aliases.iter().any(|alias| alias.eq_ignore_ascii_case(part));
    query.split('/').all(is_alias)
}

/// Returns the names that select an object: its kind in the forms that kubectl accepts, its name,
/// its pool and its Cluster.
pub(super) fn aliases(blame: &Blame, blamed: &Blamed) -> Vec<String> {
    let ObjectId { kind, name, .. } = ObjectId::of(&blamed.object);
    let initials = kind.chars().filter(char::is_ascii_uppercase).collect();
    // The EtcdadmCluster is `<cluster>-etcd`, and its template's name goes on from there.
    let is_etcd = format!("{name}-").starts_with(&format!("{}-etcd-", blame.cluster.name));
    let mut aliases = vec![format!("{kind}s"), initials, kind, name];
    aliases.extend([&blame.cluster.name, &blame.cluster.namespace].map(String::clone));
    aliases.extend(pool(&blamed.owner).map(str::to_owned));
    if blamed.owner == Owner::ControlPlane {
        aliases.push("controlPlane".to_owned());
    }
    if is_etcd && blamed.owner == Owner::Cluster {
        aliases.push("etcd".to_owned());
    }
    aliases
}

/// Returns a query that selects only this object among the objects of its Cluster.
pub(super) fn query_for(blamed: &Blamed) -> String {
    let ObjectId { kind, name, .. } = ObjectId::of(&blamed.object);
    format!("{kind}/{}", pool(&blamed.owner).unwrap_or(&name))
}

fn pool(owner: &Owner) -> Option<&str> {
    match owner {
        Owner::Cluster => None,
        Owner::ControlPlane => Some(CONTROL_PLANE),
        Owner::Pool { name, .. } => Some(name),
    }
}

/// A FIELD: keys, positions and the names of list entries.
pub(crate) struct Pattern(Vec<String>);

/// How closely a [`Pattern`] fits a field.
#[derive(Clone, Copy)]
pub(super) struct Fit {
    /// The pattern starts at the top of the object.
    pub(super) is_whole: bool,
    /// The pattern ends at the field itself, and not at one of its parents.
    pub(super) is_exact: bool,
}

impl Pattern {
    /// Reads `a.b[0]`, `a[name.with/dots]`, `a["quoted"]` or the JSON Pointer `/a/b/0`.
    pub(crate) fn new(text: &str) -> Self {
        if let Ok(pointer) = jsonptr::Pointer::parse(text) {
            return Self(pointer.tokens().map(|t| t.decoded().into()).collect());
        }
        let mut steps = Vec::new();
        for (index, piece) in text.split('[').enumerate() {
            let bracket = piece.split_once(']').filter(|_| index > 0);
            let (inside, keys) = bracket.unwrap_or(("", piece));
            steps.push(inside.trim_matches(['"', '\'']));
            steps.extend(keys.split('.'));
        }
        let steps = steps.into_iter().filter(|step| !step.is_empty());
        Self(steps.map(str::to_owned).collect())
    }

    /// Treats the whole text as one step, as is needed for a file's path or a label's key.
    pub(super) fn literal(text: &str) -> Self {
        Self(vec![text.to_owned()])
    }

    pub(super) fn fit(&self, field: &Field) -> Option<Fit> {
        let steps = names(field);
        let last = steps.len().checked_sub(self.0.len())?;
        let fits_at = |start: &usize| {
            let mut pairs = self.0.iter().zip(steps.iter().skip(*start));
            pairs.all(|(step, names)| names.iter().any(|name| name.eq_ignore_ascii_case(step)))
        };
        let start = (0..=last).find(fits_at)?;
        Some(Fit {
            is_whole: start == 0,
            is_exact: start == last,
        })
    }

    /// Matches a field whose value comes from a variable with these steps in its path.
    pub(super) fn fit_variable(&self, field: &Field) -> Option<Fit> {
        field.history.last()?.cause.inputs.iter().find_map(|input| {
            let Self(steps) = Self::new(&input.name);
            let mut runs = steps.windows(self.0.len().max(1));
            let is_run = |run: &[String]| {
                run.iter()
                    .zip(&self.0)
                    .all(|(a, b)| a.eq_ignore_ascii_case(b))
            };
            runs.any(is_run).then_some(Fit {
                is_whole: false,
                is_exact: false,
            })
        })
    }

    pub(crate) fn steps(&self) -> &[String] {
        &self.0
    }
}

/// Returns the names that match each step of the field's path.
pub(super) fn names(field: &Field) -> Vec<Vec<String>> {
    let mut entries = field.entries.iter();
    let names = field.path.segments().iter().map(|step| match step {
        Segment::Key(key) => vec![key.clone()],
        Segment::Index(index) => {
            let name = entries.next().and_then(|entry| entry.name.clone());
            name.into_iter().chain([index.to_string()]).collect()
        }
    });
    names.collect()
}

//! What `topopatch explain` prints: the authors of rendered fields, or an entry of the manual.
//!
//! All text has colours, for the writer to keep or to strip.

mod listing;
pub(crate) mod lookup;
pub(crate) mod manual;
pub(super) mod select;
mod shown;
mod story;

use std::collections::BTreeSet;

use anyhow::{Result, bail};
use clap::builder::styling::Style;
use itertools::Itertools;

use crate::analysis::provenance::{Blame, Blamed, Field};
use crate::base::finding::{ObjectId, Owner, did_you_mean};
use crate::input::files::Locator;
use crate::input::report::plain;
use select::{Fit, Pattern};

const HEADING: Style = Style::new().bold();
const DIM: Style = Style::new().dimmed();

/// An object that the user asked about.
#[derive(Clone, Copy)]
struct Subject<'a> {
    blame: &'a Blame,
    blamed: &'a Blamed,
    locator: &'a Locator<'a>,
}

/// An object, and the fields of it that the user asked about.
type Picked<'a> = (Subject<'a>, Vec<(&'a Field, Fit)>);

/// Prints what set each matching `field` of each matching `object`, or the whole history if `field`
/// matches single values. If there is only one argument and it matches no object, it is tried as a
/// field.
pub(crate) fn objects(
    blames: &[Blame],
    locator: &Locator,
    object: Option<&str>,
    field: Option<&str>,
) -> Result<String> {
    let all = blames.iter().flat_map(|blame| {
        blame.objects.iter().map(move |blamed| Subject {
            blame,
            blamed,
            locator,
        })
    });
    let all: Vec<_> = all.collect();
    let is_wanted = |s: &Subject| object.is_none_or(|o| select::is_object(o, s.blame, s.blamed));
    let wanted: Vec<_> = all.iter().copied().filter(is_wanted).collect();
    let picked = match (object, field) {
        (Some(word), None) if wanted.is_empty() => pick(&all, word),
        _ => pick(&wanted, field.unwrap_or_default()),
    };
    match (object, field) {
        _ if !picked.is_empty() => {}
        (_, Some(field)) if !wanted.is_empty() => bail!(no_field(&wanted, field)),
        _ => bail!(no_object(&all, object.unwrap_or_default())),
    }

    let mut fits = picked.iter().flat_map(|(_, fields)| fields);
    let tells_history = fits.all(|(_, fit)| fit.is_exact);
    let sections = picked.iter().map(|(subject, fields)| {
        let fields: Vec<_> = fields.iter().map(|(field, _)| *field).collect();
        let body = if tells_history {
            story::of(subject, &fields)
        } else {
            listing::of(subject, &fields)
        };
        format!("{HEADING}{}{HEADING:#}\n{body}", plain(&subject.title()))
    });
    Ok(sections.collect::<Vec<_>>().join("\n"))
}

/// Returns the best matches for `field`. Paths from the top of an object are preferred, then paths
/// that match further down, and then fields that come from a variable of that name.
fn pick<'a>(subjects: &[Subject<'a>], field: &str) -> Vec<Picked<'a>> {
    let by = |fit: &dyn Fn(&Field) -> Option<Fit>| {
        let picked = subjects.iter().map(|subject| {
            let fields = subject.blamed.fields.iter();
            let fits = fields.filter_map(|field| Some((field, fit(field)?)));
            (*subject, fits.collect::<Vec<_>>())
        });
        let picked: Vec<_> = picked.filter(|(_, fields)| !fields.is_empty()).collect();
        Some(picked).filter(|picked| !picked.is_empty())
    };
    let (pattern, literal) = (Pattern::new(field), Pattern::literal(field));
    by(&|field| pattern.fit(field).filter(|fit| fit.is_whole))
        .or_else(|| by(&|field| pattern.fit(field)))
        .or_else(|| by(&|field| literal.fit(field)))
        .or_else(|| by(&|field| pattern.fit_variable(field)))
        .unwrap_or_default()
}

impl Subject<'_> {
    fn title(&self) -> String {
        let (id, cluster) = (ObjectId::of(&self.blamed.object), &self.blame.cluster);
        match &self.blamed.owner {
            _ if id == *cluster => id.to_string(),
            Owner::Cluster => format!("{id}, of {cluster}"),
            Owner::ControlPlane => format!("{id}, of the control plane of {cluster}"),
            Owner::Pool { name, .. } => format!("{id}, of pool {name} of {cluster}"),
        }
    }
}

fn no_object(all: &[Subject], query: &str) -> String {
    let aliases = all.iter().flat_map(|s| select::aliases(s.blame, s.blamed));
    let help = suggest(query.split('/'), &aliases.collect());
    // A fleet's Clusters are much alike, and one of them shows the choices.
    let first = all.first().map(|subject| &subject.blame.cluster);
    let of_first = all.iter().filter(|s| Some(&s.blame.cluster) == first);
    let choices: Vec<_> = of_first
        .map(|s| select::query_for(s.blamed))
        .unique()
        .collect();
    format!(
        "no file and no rendered object is called {query:?}; {help}choose from {}",
        choices.join(", ")
    )
}

fn no_field(wanted: &[Subject], field: &str) -> String {
    let fields = wanted.iter().flat_map(|subject| &subject.blamed.fields);
    let names = fields.flat_map(select::names).flatten().collect();
    let help = suggest(Pattern::new(field).steps().iter().map(|s| &**s), &names);
    let kinds = wanted.iter().map(|s| ObjectId::of(&s.blamed.object).kind);
    let kinds: Vec<_> = kinds.unique().collect();
    format!(
        "no {} has the field {field:?}, and no patch removed it; {help}leave FIELD out to see all \
         fields",
        kinds.join(" or ")
    )
}

/// Suggests a correction for the first of `words` that is not `known`. The text is meant to precede
/// other advice.
fn suggest<'a>(mut words: impl Iterator<Item = &'a str>, known: &BTreeSet<String>) -> String {
    let unknown = words.find(|word| !known.iter().any(|name| name.eq_ignore_ascii_case(word)));
    let help = unknown.and_then(|word| did_you_mean(word, known.iter().map(String::as_str)));
    help.map_or_else(String::new, |help| format!("{help} Or "))
}

//! Finds an entity by its name or its UUID, as the Nutanix provider does.

use itertools::Itertools;

use super::question::Objection;
use super::site::Id;
use crate::base::finding::Code;
use crate::clients::fence::Failure;
use crate::clients::prism::entities::{Entity, Named};
use crate::clients::prism::{Prism, quoted};

/// How many other names a finding offers.
const OFFERED: usize = 3;

/// A search for one entity.
pub(super) struct Lookup<'a> {
    pub(super) code: &'static Code,
    pub(super) noun: &'static str,
    pub(super) id: &'a Id,
    /// Such as ` on the Prism Element "pe-1"`, or nothing.
    pub(super) scope: String,
}

impl Lookup<'_> {
    /// The one entity that `counts`, and that Prism Central gives for the name.
    pub(super) async fn one<T: Entity + Named>(
        &self,
        prism: &Prism,
        counts: impl Fn(&T) -> bool + Sync,
    ) -> Result<T, Objection> {
        self.only(self.all(prism, counts).await?)
    }

    /// As [`Self::one`], but there may be several. There is never none.
    pub(super) async fn all<T: Entity + Named>(
        &self,
        prism: &Prism,
        counts: impl Fn(&T) -> bool + Sync,
    ) -> Result<Vec<T>, Objection> {
        let listed = prism.all::<T>().await;
        // A name can still be asked for if the list cannot be read to its end.
        if !matches!(
            (&listed, self.id),
            (Err(Failure::TooLarge | Failure::Incomplete), Id::Name(_))
        ) {
            listed.clone()?;
        }
        let known = listed.iter().flat_map(|list| list.iter());
        let known: Vec<_> = known.filter(|entity| counts(entity)).collect();
        let mut found: Vec<_> = self.among(known.iter().copied()).cloned().collect();
        if let Id::Name(name) = self.id {
            self.refuse_quote(name)?;
            // Only Prism Central knows whether its filter ignores case. So anything but a clear
            // match is settled by the very request that the provider would send.
            if !matches!(&found[..], [only] if only.name() == name) {
                let filtered = prism
                    .matching::<T>(&format!("name eq {}", quoted(name)))
                    .await?;
                found = self
                    .among(filtered.iter().filter(|e| counts(e)))
                    .cloned()
                    .collect();
            }
        }
        if found.is_empty() {
            return Err(self.missing(known.iter().map(|entity| entity.name())));
        }
        Ok(found)
    }

    /// Those that have the name in any case, or the UUID.
    pub(super) fn among<'a, T: Named + 'a>(
        &self,
        entities: impl Iterator<Item = &'a T>,
    ) -> impl Iterator<Item = &'a T> {
        entities.filter(|entity| match self.id {
            Id::Name(name) => entity.name().to_lowercase() == name.to_lowercase(),
            Id::Uuid(uuid) => entity.uuid().eq_ignore_ascii_case(uuid),
        })
    }

    pub(super) fn only<T: Named>(&self, found: Vec<T>) -> Result<T, Objection> {
        let Self {
            noun, id, scope, ..
        } = self;
        let distinct = found
            .into_iter()
            .unique_by(|entity| entity.uuid().to_owned());
        distinct.exactly_one().map_err(|several| {
            let count = several.count();
            let message = format!("{count} {noun}s{scope} have the name {id}");
            let help = "give the UUID of one of them, or rename the others".to_owned();
            Objection::fault(self.code, message).help(help)
        })
    }

    pub(super) fn missing<'a>(&self, names: impl Iterator<Item = &'a str>) -> Objection {
        let Self {
            noun, id, scope, ..
        } = self;
        let help = match id {
            Id::Name(name) => nearest(name, names),
            Id::Uuid(_) => None,
        };
        Objection::fault(
            self.code,
            format!("Prism Central has no {noun} {id}{scope}"),
        )
        .help(help)
    }

    /// The provider puts a name into its filter as it is, so Prism Central cannot parse the filter.
    pub(super) fn refuse_quote(&self, name: &str) -> Result<(), Objection> {
        if !name.contains('\'') {
            return Ok(());
        }
        let noun = self.noun;
        let message = format!(
            "the Nutanix provider cannot look up the {noun} {name:?}, because the name has an \
             apostrophe"
        );
        Err(Objection::fault(self.code, message).help(format!("rename the {noun}")))
    }
}

/// Help that offers the names most like `typed`.
pub(super) fn nearest<'a>(typed: &str, names: impl Iterator<Item = &'a str>) -> Option<String> {
    let typed = typed.to_lowercase();
    // Nutanix allows no name this long, and the comparison takes quadratic time.
    let names = names.filter(|name| !name.is_empty() && name.len().max(typed.len()) <= 512);
    let ranked = names
        .unique()
        .map(|name| (strsim::osa_distance(&typed, &name.to_lowercase()), name));
    let offered: Vec<_> = ranked
        .k_smallest(OFFERED)
        .map(|(_, name)| format!("{name:?}"))
        .collect();
    match &offered[..] {
        [] => None,
        [only] => Some(format!("the only name there is {only}")),
        _ => Some(format!("the nearest names are {}", offered.join(", "))),
    }
}

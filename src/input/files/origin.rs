//! Traces a field of a built object to the line that a person edits.
//!
//! Neither kustomize nor Helm says where a field came from. This module therefore looks for the
//! last input file that gives the same field the same value. If there is none, it names a file
//! without a line.

use std::sync::Arc;

use itertools::Itertools;
use serde_json::Value;

use super::documents::{self, MAX_IN_FILE, Parsed};
use super::position::in_document;
use super::recipe::{Ingredient, Recipe, Role};
use super::source::Source;
use super::variables::names_in;
use super::{File, Location};
use crate::base::finding::{FieldPath, Segment};
use crate::base::json::{self, items, text};
use crate::base::yaml::Quota;
use crate::capi::Object;

/// An ingredient that has been parsed.
#[derive(Debug)]
pub(super) struct Piece {
    ingredient: Ingredient,
    source: Source,
    documents: Parsed,
}

/// The field whose line is wanted.
struct Wanted<'a> {
    object: &'a Value,
    path: &'a [Segment],
    value: &'a Value,
}

/// A place that writes the wanted field.
struct Hit<'a> {
    piece: &'a Piece,
    document: usize,
    path: FieldPath,
    written: &'a Value,
}

pub(super) fn locate(
    source: &Source,
    recipe: &Recipe,
    object: &Value,
    field: &FieldPath,
) -> Location {
    let pieces = source
        .pieces
        .get_or_init(|| recipe.ingredients.iter().flat_map(Piece::all).collect());
    let paths = (0..=field.segments().len())
        .rev()
        .map(|end| &field.segments()[..end]);
    let mut wanted = paths.filter_map(|path| {
        let value = FieldPath::from(path).find(object)?;
        Some(Wanted {
            object,
            path,
            value,
        })
    });
    let found = wanted.next().and_then(|wanted| {
        let in_manifests = || {
            [true, false]
                .into_iter()
                .find_map(|by_name| wanted.in_manifests(pieces, by_name))
        };
        match in_manifests() {
            Some(hit) => Some(hit.variable(recipe).unwrap_or_else(|| hit.location())),
            None if recipe.is_chart() => wanted.in_chart(pieces, recipe),
            None => wanted.in_generator(pieces),
        }
    });
    found.unwrap_or_else(|| recipe.somewhere())
}

impl Piece {
    /// The ingredient and, if it is a kustomization, its inline patches.
    fn all(ingredient: &Ingredient) -> Vec<Self> {
        let source = Source::new(File::clone(&ingredient.file));
        let documents = match ingredient.role {
            Role::Template => Vec::new(),
            _ => documents::parse(&source, &Quota::new(MAX_IN_FILE), &mut Vec::new()),
        };
        let mut inline = Vec::new();
        for ((document, value), list) in documents
            .iter()
            .cartesian_product(["patches", "patchesJson6902"])
        {
            let entries = items(&value[list]).iter().enumerate();
            for (index, entry) in entries.filter(|(_, entry)| entry["patch"].is_string()) {
                let at = in_document(
                    &source,
                    document,
                    &FieldPath::from(list).index(index).key("patch"),
                );
                inline.push(Ingredient::inline(entry, &at).within(&ingredient.scope));
            }
        }
        let own = Self {
            ingredient: ingredient.clone(),
            source,
            documents,
        };
        [own]
            .into_iter()
            .chain(inline.iter().flat_map(Self::all))
            .collect()
    }

    /// The names that its JSON patches give to objects of `kind`.
    fn new_names(&self, kind: &str) -> impl Iterator<Item = &str> {
        let documents = self
            .documents
            .iter()
            .filter(move |_| self.ingredient.target["kind"] == kind);
        let operations = documents.flat_map(|(_, value)| items(value));
        operations
            .filter(|op| op["path"] == "/metadata/name")
            .map(|op| text(&op["value"]))
    }

    /// Returns the lines that match `is_it`, ignoring their indentation and a list's dash.
    fn lines(&self, is_it: impl Fn(&str) -> bool) -> impl Iterator<Item = Location> {
        let mut start = 0;
        self.source
            .written()
            .split_inclusive('\n')
            .filter_map(move |line| {
                let rest = line.trim_start_matches([' ', '-']);
                start += line.len();
                is_it(rest.trim_end()).then(|| self.source.position(start - rest.len()))
            })
    }
}

impl Hit<'_> {
    fn location(&self) -> Location {
        in_document(
            &self.piece.source,
            &self.piece.documents[self.document].0,
            &self.path,
        )
    }

    /// Where the variable that it is made from gets its value.
    fn variable(&self, recipe: &Recipe) -> Option<Location> {
        let name = names_in(self.written.as_str()?)
            .unique()
            .exactly_one()
            .ok()?;
        let setting = recipe
            .settings
            .iter()
            .rfind(|setting| setting.name == name)?;
        Some(setting.location.clone())
    }
}

impl<'a> Wanted<'a> {
    /// Looks for the field in manifests and patches. With `by_name`, an object that a patch has
    /// renamed is not found.
    fn in_manifests(&self, pieces: &'a [Piece], by_name: bool) -> Option<Hit<'a>> {
        let view = Object(self.object);
        // One build may hold several overlays of one base, each of which names its Cluster otherwise.
        let renaming = pieces
            .iter()
            .flat_map(|piece| piece.new_names(view.kind()).map(move |name| (piece, name)));
        let names = renaming
            .map(|(piece, name)| (Arc::as_ptr(&piece.ingredient.scope), name))
            .into_group_map();
        let applies = |piece: &&Piece| {
            let Ingredient {
                scope,
                target,
                role,
                ..
            } = &piece.ingredient;
            let own_name = self.own_name(piece);
            let is_new_name = |name: &&str| fits(name, own_name.unwrap_or_default());
            *role == Role::Manifest
                && (scope.namespace.is_empty() || fits(&scope.namespace, view.namespace()))
                && (own_name.is_some() || !by_name)
                && names
                    .get(&Arc::as_ptr(scope))
                    .is_none_or(|names| names.iter().any(is_new_name))
                && target.get("kind").is_none_or(|kind| *kind == view.kind())
                && (target["name"].as_str()).is_none_or(|name| !by_name || own_name == Some(name))
        };
        let hits = pieces
            .iter()
            .filter(applies)
            .flat_map(|piece| self.hits(piece, by_name));
        let mut hits: Vec<_> = hits.collect();
        let is_template = |hit: &Hit| hit.written.as_str().is_some_and(|text| text.contains("${"));
        if let Some(at) = hits
            .iter()
            .rposition(|hit| hit.written == self.value || is_template(hit))
        {
            return Some(hits.swap_remove(at));
        }
        // Several files have a share in a list or a mapping. A patch replaces a list whole.
        let mut hits = hits
            .into_iter()
            .filter(|_| self.value.is_object() || self.value.is_array());
        if self
            .path
            .iter()
            .any(|step| matches!(step, Segment::Index(_)))
        {
            hits.next_back()
        } else {
            hits.next()
        }
    }

    /// The object's name inside the scope of `piece`, if it can come from there.
    fn own_name(&self, piece: &Piece) -> Option<&'a str> {
        let scope = &piece.ingredient.scope;
        let name = Object(self.object).name();
        name.strip_prefix(&scope.prefix)?
            .strip_suffix(&scope.suffix)
    }

    fn hits(&self, piece: &'a Piece, by_name: bool) -> Vec<Hit<'a>> {
        let mut hits = Vec::new();
        for (document, (_, value)) in piece.documents.iter().enumerate() {
            let mut add = |found: Option<(FieldPath, &'a Value)>| {
                hits.extend(found.map(|(path, written)| Hit {
                    piece,
                    document,
                    path,
                    written,
                }));
            };
            for (index, operation) in items(value).iter().enumerate() {
                add(self.in_operation(operation, FieldPath::default().index(index)));
            }
            let name = Object(value).name();
            let is_named = !by_name
                || !piece.ingredient.target.is_null()
                || self.own_name(piece).is_some_and(|own| fits(name, own));
            if value["kind"] == self.object["kind"] && is_named {
                add(descend(self.object, self.path, value, FieldPath::default()));
            }
        }
        hits
    }

    fn in_operation(&self, operation: &'a Value, at: FieldPath) -> Option<(FieldPath, &'a Value)> {
        let steps: Vec<_> = operation["path"]
            .as_str()?
            .split('/')
            .skip(1)
            .map(json::unescape)
            .collect();
        let is_on_the_way = steps.iter().zip(self.path).all(|(step, own)| match own {
            Segment::Key(key) => step == key,
            Segment::Index(index) => step == "-" || *step == index.to_string(),
        });
        let written = operation
            .get("value")
            .filter(|_| is_on_the_way && operation["op"] != "test")?;
        let Some((above, below)) = self.path.split_at_checked(steps.len()) else {
            // It writes a part of what is wanted.
            return Some((at.key("path"), &operation["path"]));
        };
        let built = FieldPath::from(above).find(self.object)?;
        let is_same_item = written
            .get("name")
            .is_none_or(|name| fits(text(name), text(&built["name"])));
        descend(built, below, written, at.key("value")).filter(|_| is_same_item)
    }

    /// Returns the only Helm value, or the only line of a template, that can have produced a
    /// scalar.
    fn in_chart(&self, pieces: &[Piece], recipe: &Recipe) -> Option<Location> {
        let key = FieldPath::from(self.path).last_key()?;
        let shown = scalar(self.value)?;
        // A small number or a boolean may be equal by chance.
        let is_it = |name: &str, value: &Value| {
            scalar(value).is_some_and(|text| text == shown)
                && (name == key || (self.value.is_string() && shown.len() > 2))
        };
        let settings = recipe
            .settings
            .iter()
            .filter(|setting| is_it(&setting.name, &setting.value));
        let mut layers = vec![
            settings
                .map(|setting| setting.location.clone())
                .collect_vec(),
        ];
        for piece in pieces
            .iter()
            .rev()
            .filter(|piece| piece.ingredient.role == Role::Values)
        {
            layers.extend(piece.documents.first().map(|(document, values)| {
                let leaves = json::leaves(values).into_iter();
                let equal = leaves
                    .filter(|(path, value)| is_it(&path.last_key().unwrap_or_default(), value));
                equal
                    .map(|(path, _)| in_document(&piece.source, document, &path))
                    .collect()
            }));
        }
        let literal = format!("{key}: {shown}");
        let templates = pieces.iter().filter(|piece| {
            piece.ingredient.role == Role::Template && piece.source.name().contains("templates/")
        });
        let lines =
            templates.flat_map(|piece| piece.lines(|line| line.replace('"', "") == literal));
        let values = layers
            .into_iter()
            .find(|layer| !layer.is_empty())
            .unwrap_or_default();
        values.into_iter().chain(lines).exactly_one().ok()
    }

    /// The line of a `configMapGenerator`'s file or literal that gives an entry.
    fn in_generator(&self, pieces: &[Piece]) -> Option<Location> {
        let [Segment::Key(field), Segment::Key(key)] = self.path else {
            return None;
        };
        let value = self.value.as_str().filter(|_| field == "data")?;
        let literal = format!("{key}={value}");
        pieces.iter().rev().find_map(|piece| {
            let whole = (piece.source.written() == value)
                .then(|| Location::in_file(piece.source.name().to_owned()));
            whole.or_else(|| piece.lines(|line| line == literal).next())
        })
    }
}

/// Follows `path` through `built`, and the corresponding path through `written`, whose lists may be
/// in another order.
fn descend<'a>(
    built: &Value,
    path: &[Segment],
    written: &'a Value,
    at: FieldPath,
) -> Option<(FieldPath, &'a Value)> {
    match path.split_first() {
        None => Some((at, written)),
        // A variable may stand for a whole mapping.
        Some(_) if text(written).contains("${") => Some((at, written)),
        Some((Segment::Key(key), rest)) => {
            descend(built.get(key)?, rest, written.get(key)?, at.key(key))
        }
        Some((Segment::Index(index), rest)) => {
            let item = built.get(index)?;
            let is_namesake = |other: &Value| fits(text(&other["name"]), text(&item["name"]));
            let own = match written.get(index) {
                Some(other) if is_namesake(other) => *index,
                _ => items(written).iter().position(is_namesake)?,
            };
            descend(item, rest, written.get(own)?, at.index(own))
        }
    }
}

/// Whether a text, which may hold a `${VAR}`, can have become `built`.
fn fits(written: &str, built: &str) -> bool {
    written
        .split_once("${")
        .map_or(written == built, |(head, _)| built.starts_with(head))
}

fn scalar(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text.clone()),
        Value::Number(_) | Value::Bool(_) => Some(value.to_string()),
        _ => None,
    }
}

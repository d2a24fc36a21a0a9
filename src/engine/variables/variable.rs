//! The declaration of one variable.

use std::any::{Any, TypeId};
use std::marker::PhantomData;

use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::pool::POOL_CONFIG;
use crate::base::finding::{FieldPath, Wording};
use crate::base::openapi::Violation;

/// One of the two variables that generators read. An override replaces all of it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Root {
    Cluster,
    Worker,
}

impl Root {
    pub(crate) const ALL: [Self; 2] = [Self::Cluster, Self::Worker];

    /// Whether `name` is `clusterConfig`, `workerConfig` or `poolConfig`.
    pub(crate) fn is_ours(name: &str) -> bool {
        name == POOL_CONFIG || Self::ALL.iter().any(|root| root.name() == name)
    }

    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Cluster => "clusterConfig",
            Self::Worker => "workerConfig",
        }
    }
}

/// An object that variables live in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Section {
    /// `clusterConfig`
    Cluster,
    /// `clusterConfig.controlPlane`
    ControlPlane,
    /// `workerConfig`
    Worker,
}

impl Section {
    pub(crate) const ALL: &[Self] = &[Self::Cluster, Self::ControlPlane, Self::Worker];

    pub(crate) fn root(self) -> Root {
        match self {
            Self::Cluster | Self::ControlPlane => Root::Cluster,
            Self::Worker => Root::Worker,
        }
    }

    /// The keys that lead from the root to `path` in this section.
    pub(crate) fn keys(self, path: &'static str) -> impl Iterator<Item = &'static str> {
        let prefix = (self == Self::ControlPlane).then_some("controlPlane");
        prefix.into_iter().chain(path.split('.'))
    }

    pub(crate) fn field(self, path: &'static str) -> FieldPath {
        self.keys(path).fold(FieldPath::default(), FieldPath::key)
    }

    /// The name that users know `path` by, such as `clusterConfig.controlPlane.taints`.
    pub(crate) fn full_name(self, path: &'static str) -> String {
        format!("{}.{}", self.root().name(), self.field(path))
    }
}

pub(super) type Parsed = Box<dyn Any>;

/// A change to a variable's schema, and the first version of our handlers that has it.
type Revision = (u32, fn(&mut Value));

/// A [`Variable`] without its type, so that variables can be listed together.
#[derive(Clone, Copy, Debug)]
pub struct Definition {
    pub(crate) sections: &'static [Section],
    /// Keys separated by dots, below each of `sections`.
    pub(crate) path: &'static str,
    pub(super) required: bool,
    /// The first version of our handlers that has it.
    pub(super) since: u32,
    pub(super) defaults: &'static [(Section, &'static str)],
    pub(super) revisions: &'static [Revision],
    pub(super) schema: fn(&mut SchemaGenerator) -> Schema,
    r#type: fn() -> TypeId,
    pub(super) parse: fn(&Value) -> Result<Parsed, Violation>,
}

impl Definition {
    /// The section that a template reads, given whether it belongs to workers.
    pub(crate) fn section(&self, for_workers: bool) -> Option<Section> {
        self.sections.iter().copied().find(|section| match section {
            Section::Cluster => true,
            Section::ControlPlane => !for_workers,
            Section::Worker => for_workers,
        })
    }

    /// Returns the full name of `other` if the two conflict: they have different types at the same
    /// place, or one contains the other.
    pub(crate) fn clash(&self, other: &Self) -> Option<String> {
        let overlaps = |theirs: &&Section| {
            self.sections.iter().any(|ours| {
                let mut keys = ours.keys(self.path).zip(theirs.keys(other.path));
                ours.root() == theirs.root() && keys.all(|(a, b)| a == b)
            })
        };
        let section = other
            .sections
            .iter()
            .find(overlaps)
            .filter(|_| !self.is_same(other))?;
        Some(section.full_name(other.path))
    }

    /// Whether both have the same type and the same path.
    pub(crate) fn is_same(&self, other: &Self) -> bool {
        self.path == other.path && (self.r#type)() == (other.r#type)()
    }

    pub(crate) fn is_at(&self, section: Section, path: &str) -> bool {
        self.path == path && self.sections.contains(&section)
    }
}

/// A setting that users write, and the type it is parsed into.
///
/// Its schema comes from the type's `schemars::JsonSchema`, and its description from the type's doc
/// comment. A path is keys separated by dots.
pub struct Variable<T> {
    /// What a generator lists in order to read this variable.
    pub definition: Definition,
    parsed: PhantomData<fn() -> T>,
}

impl<T: DeserializeOwned + JsonSchema + 'static> Variable<T> {
    /// A setting at `clusterConfig.<path>`.
    #[must_use]
    pub const fn cluster(path: &'static str) -> Self {
        Self::new(&[Section::Cluster], path)
    }

    /// A setting at `clusterConfig.controlPlane.<path>`.
    pub(crate) const fn control_plane(path: &'static str) -> Self {
        Self::new(&[Section::ControlPlane], path)
    }

    /// A setting at `workerConfig.<path>`.
    pub(crate) const fn worker(path: &'static str) -> Self {
        Self::new(&[Section::Worker], path)
    }

    /// A setting of machines: `clusterConfig.controlPlane.<path>` for the control plane and
    /// `workerConfig.<path>` for workers. Neither inherits from the other.
    #[must_use]
    pub const fn node(path: &'static str) -> Self {
        Self::new(&[Section::ControlPlane, Section::Worker], path)
    }

    /// Makes the variable required wherever its parent object is set.
    pub(crate) const fn required(mut self) -> Self {
        self.definition.required = true;
        self
    }

    /// Gives a string a default that differs between sections, which its type cannot express.
    pub(crate) const fn defaults(mut self, defaults: &'static [(Section, &'static str)]) -> Self {
        self.definition.defaults = defaults;
        self
    }

    /// Hides the variable from handlers older than `version`, under which it could have no effect.
    pub(crate) const fn since(mut self, version: u32) -> Self {
        self.definition.since = version;
        self
    }

    /// Changes a default or a limit, starting with a given version of the handlers. A revision for
    /// version 1 narrows a type that several providers share.
    pub(crate) const fn revised(mut self, revisions: &'static [Revision]) -> Self {
        self.definition.revisions = revisions;
        self
    }

    const fn new(sections: &'static [Section], path: &'static str) -> Self {
        Self {
            definition: Definition {
                sections,
                path,
                required: false,
                since: 1,
                defaults: &[],
                revisions: &[],
                schema: T::json_schema,
                r#type: TypeId::of::<T>,
                parse: parse::<T>,
            },
            parsed: PhantomData,
        }
    }
}

fn parse<T: DeserializeOwned + 'static>(value: &Value) -> Result<Parsed, Violation> {
    // Tracking the path copies every key, so the value is parsed again with tracking only after an
    // error.
    match T::deserialize(value).or_else(|_| serde_path_to_error::deserialize::<_, T>(value)) {
        Ok(parsed) => Ok(Box::new(parsed)),
        Err(error) => {
            Err(Violation::new(error.path(), error.inner().to_string()).worded(Wording::Unknown))
        }
    }
}

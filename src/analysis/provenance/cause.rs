//! Who wrote a field, and from what.

use std::fmt;

use crate::base::finding::{ObjectId, Owner, Place};
use crate::input::files::{Location, Locator};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Author {
    /// The Cluster as it was written, for the Cluster's own fields.
    Cluster,
    Template(ObjectId),
    /// Cluster API's topology controller, with its webhooks.
    Controller,
    /// An inline patch.
    Patch(String),
    Generator(&'static str),
    /// A handler that does not run in this process, as `<handler>.<ExtensionConfig>`.
    Extension(String),
    /// The Cluster's pin, which keeps an earlier value.
    Pin,
    /// topopatch's controller.
    Loop,
    /// A variable's schema, for the Cluster's own fields.
    SchemaDefault,
    CrdDefault,
}

/// A variable, or the field of one, that a value was made from.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Input {
    /// Such as `clusterConfig.users[0].name`.
    pub(crate) name: String,
    /// The Cluster, or the owner of the override.
    pub(crate) set_by: Owner,
    /// The Cluster leaves it out, and the schema fills it in.
    pub(crate) is_default: bool,
    /// Where the value is written. It is `None` for `builtin`, and for a default from an
    /// extension's schema.
    pub(crate) place: Option<Place>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Cause {
    pub(crate) author: Author,
    /// The template's field, the patch's operation or handler, or the field that the controller
    /// copied.
    pub(crate) place: Option<Place>,
    pub(crate) inputs: Vec<Input>,
}

impl Cause {
    pub(super) fn new(author: Author, place: Option<Place>) -> Self {
        Self {
            author,
            place,
            inputs: Vec::new(),
        }
    }

    /// Returns the line to edit. That is the line of the first variable that has a location, or
    /// else the author's line.
    pub(crate) fn location(&self, locator: &Locator, cluster: &ObjectId) -> Option<Location> {
        let inputs = self.inputs.iter().filter_map(|input| input.place.as_ref());
        let mut places = inputs.chain(&self.place);
        places.find_map(|place| locator.locate(place, Some(cluster)))
    }
}

impl fmt::Display for Author {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Cluster => f.write_str("the Cluster"),
            Self::Template(id) => write!(f, "template {}", id.name),
            Self::Controller => f.write_str("Cluster API"),
            Self::Patch(name) => write!(f, "patch {name}"),
            Self::Generator(name) => write!(f, "generator {name}"),
            Self::Extension(handler) => write!(f, "extension {handler}"),
            Self::Pin => f.write_str("a pin"),
            Self::Loop => f.write_str("topopatch's controller"),
            Self::SchemaDefault => f.write_str("schema default"),
            Self::CrdDefault => f.write_str("CRD default"),
        }
    }
}

impl Input {
    /// Returns a remark if the value is a default or comes from an override.
    pub(crate) fn remark(&self) -> Option<&'static str> {
        match (self.is_default, self.set_by != Owner::Cluster) {
            (false, false) => None,
            (true, false) => Some("default"),
            (false, true) => Some("override"),
            (true, true) => Some("default in an override"),
        }
    }
}

impl fmt::Display for Input {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.remark() {
            Some(remark) => write!(f, "{} ({remark})", self.name),
            None => f.write_str(&self.name),
        }
    }
}

impl fmt::Display for Cause {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.author.fmt(f)?;
        if let (Author::Controller, Some(Place::Object { id, field })) = (&self.author, &self.place)
        {
            write!(f, ", from the {}'s {field}", id.kind)?;
        }
        for (index, input) in self.inputs.iter().enumerate() {
            write!(f, "{}{input}", if index == 0 { ", from " } else { ", " })?;
        }
        Ok(())
    }
}

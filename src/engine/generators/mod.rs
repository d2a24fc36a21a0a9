//! Generators: each maps a few variables onto a few kinds of template.
//!
//! A generator holds only its mapping. The engine parses the variables, picks the templates and
//! works out the patch. A generator must give equal output for equal input, keep what the class
//! set, and change nothing when it runs again on its own output.

pub(crate) mod aws;
pub(crate) mod containerd;
pub(crate) mod docker;
pub(crate) mod flags;
pub(crate) mod host;
pub(crate) mod kubeadm;
pub(crate) mod node;
pub(crate) mod nutanix;

use crate::base::finding::Finding;
use crate::engine::item::Item;
use crate::engine::template::{Target, Template};
use crate::engine::variables::Definition;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Runs {
    /// The generator runs on every template that it targets, unless the class skips it by name.
    Always,
    /// The generator runs only if one of its variables is set. If a class skips it, setting those
    /// variables is an error.
    WhenSet,
    /// The generator runs on every template that it targets, to finish what the class or other
    /// generators began. A class cannot skip it, because that would lose their settings.
    AsNeeded,
}

/// A mapping from a few variables onto a few kinds of template.
///
/// These are for a provider that topopatch does not know:
///
/// ```
/// use serde_json::json;
/// use topopatch::{Code, Finding, Generator, Item, Node, Target, Template, Variable};
///
/// const SERVER: Variable<String> = Variable::cluster("acme.server");
/// const DISK_GIB: Variable<u16> = Variable::node("acme.diskGiB");
///
/// const CLUSTER: Generator = Generator::new(
///     "acme-server",
///     "Points the cluster at a vCenter.",
///     &[SERVER.definition],
///     &[Target::cluster("VSphereClusterTemplate", &["v1beta1"])],
///     |item, template| template.set("server", item.get(&SERVER)),
/// );
///
/// const DISK: Generator = Generator::new(
///     "acme-disk",
///     "Adds a data disk to each machine.",
///     &[DISK_GIB.definition],
///     &[Target::machine("VSphereMachineTemplate", &["v1beta1"])],
///     add_disk,
/// );
///
/// const LINKED: Code = Code::error("acme-linked-clone", "A linked clone takes no data disk.");
///
/// fn add_disk(item: &Item, template: &mut Template) -> Result<(), Finding> {
///     if template.get("cloneMode").is_some_and(|mode| mode == "linkedClone") {
///         return Err(item.finding(&LINKED, &DISK_GIB, "needs a class with full clones"));
///     }
///     let disk = json!({"name": "data", "sizeGiB": item.get(&DISK_GIB)});
///     template.upsert("dataDisks", &["name"], disk)
/// }
///
/// const MOUNT: Generator = Generator::new(
///     "acme-mount",
///     "Mounts a worker's data disk, with a script that its image has.",
///     &[DISK_GIB.definition],
///     &[Target::KUBEADM_WORKER],
///     |_, template| Node::of(template).run_before("/usr/local/sbin/mount-data"),
/// );
///
/// let acme = topopatch::Handlers::new("acme", 1);
/// let acme = acme.generator(&CLUSTER).generator(&DISK).generator(&MOUNT);
/// ```
#[derive(Debug)]
pub struct Generator {
    /// The generator's name, which is also the name of its file, its fixture and its heading in the
    /// manual.
    pub(crate) name: &'static str,
    /// The entry in the manual.
    pub(crate) description: &'static str,
    pub(crate) runs: Runs,
    pub(crate) reads: &'static [Definition],
    pub(crate) targets: &'static [Target],
    pub(crate) apply: fn(&Item, &mut Template) -> Result<(), Finding>,
}

impl Generator {
    /// A generator that runs on each of its `targets` for which one of the variables that it
    /// `reads` is set. `description` is the entry in the manual.
    ///
    /// `apply` must give equal output for equal input: a changed patch replaces machines.
    #[must_use]
    pub const fn new(
        name: &'static str,
        description: &'static str,
        reads: &'static [Definition],
        targets: &'static [Target],
        apply: fn(&Item, &mut Template) -> Result<(), Finding>,
    ) -> Self {
        Self {
            name,
            description,
            runs: Runs::WhenSet,
            reads,
            targets,
            apply,
        }
    }

    /// The names of the variables that make it run on `item`, for a message.
    fn cause(&self, item: &Item) -> String {
        let set = self.reads.iter().filter(|variable| item.is_set(variable));
        let names: Vec<_> = set.map(|variable| variable.path).collect();
        names.join(" and ")
    }
}

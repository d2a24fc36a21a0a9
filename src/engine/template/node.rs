//! What a node boots with, whichever bootstrap provider and API version describe it.

use std::borrow::Cow;

use serde::Serialize;
use serde_json::Value;

use super::limits::{LIMIT_EXCEEDED, Limits};
use super::{Role, Template, place};
use crate::base::finding::{FieldPath, Finding};
use crate::base::json;

/// The program that joins a node to its cluster.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Bootstrap {
    Kubeadm,
    /// `bootstrap.sh` on Amazon Linux 2.
    EksConfig,
    /// `nodeadm` on Amazon Linux 2023.
    Nodeadm,
}

/// A file that cloud-init writes on a node. It belongs to root.
#[derive(Debug, Serialize)]
pub struct File<'a> {
    pub(crate) path: &'a str,
    pub(crate) permissions: &'a str,
    pub(crate) content: &'a str,
}

impl<'a> File<'a> {
    /// `permissions` are octal, such as `0644`.
    #[must_use]
    pub fn new(path: &'a str, permissions: &'a str, content: &'a str) -> Self {
        Self {
            path,
            permissions,
            content,
        }
    }
}

/// A view of a control plane or bootstrap template. Its paths are relative to the object that
/// contains `files`.
pub struct Node<'t, 'a> {
    template: &'t mut Template<'a>,
}

impl<'t, 'a> Node<'t, 'a> {
    /// `template` is of one of the kinds in [`Target::NODES`](super::Target::NODES).
    pub fn of(template: &'t mut Template<'a>) -> Self {
        Self { template }
    }

    pub(crate) fn bootstrap(&self) -> Bootstrap {
        match self.template.r#type.kind.as_str() {
            "EKSConfigTemplate" => Bootstrap::EksConfig,
            "NodeadmConfigTemplate" => Bootstrap::Nodeadm,
            _ => Bootstrap::Kubeadm,
        }
    }

    /// Whether the kubeadm provider writes Ignition for this node, and not cloud-init.
    pub(crate) fn is_ignition(&self) -> bool {
        self.get("format")
            .is_some_and(|format| format == "ignition")
    }

    pub(crate) fn is_v1beta1(&self) -> bool {
        self.template.r#type.version == "v1beta1"
    }

    /// The kubeadm configurations that this node may start from.
    pub(crate) fn kubeadm_configurations(&self) -> &'static [&'static str] {
        match self.template.r#type.role {
            Role::ControlPlane => &["initConfiguration", "joinConfiguration"],
            _ => &["joinConfiguration"],
        }
    }

    pub(crate) fn fault(&self, field: FieldPath, message: impl Into<String>) -> Finding {
        let field = FieldPath::from(self.root()).join(field);
        self.template.fault(field, message)
    }

    pub(crate) fn get(&self, path: &str) -> Option<&Value> {
        self.template.get(&self.path(path))
    }

    pub(crate) fn list(&self, path: &str) -> Result<&[Value], Finding> {
        self.template.list(&self.path(path))
    }

    pub(crate) fn set(&mut self, path: &str, value: impl Serialize) -> Result<(), Finding> {
        self.edit(path, |template, path| template.set(path, value))
    }

    pub(crate) fn set_list(
        &mut self,
        path: &str,
        entries: &[impl Serialize],
    ) -> Result<(), Finding> {
        self.edit(path, |template, path| template.set_list(path, entries))
    }

    /// See [`Template::upsert`].
    pub(crate) fn upsert(
        &mut self,
        path: &str,
        keys: &[&str],
        entry: impl Serialize,
    ) -> Result<(), Finding> {
        self.put(path, keys, self.template.to_value(path, entry)?)
    }

    /// As [`Self::upsert`], without making a copy of `entry`.
    pub(super) fn put(&mut self, path: &str, keys: &[&str], entry: Value) -> Result<(), Finding> {
        let (path, limits) = (self.path(path), self.limits(path));
        limits.check_entry(&entry).map_err(self.exceeded(&path))?;
        let count = self.template.put(&path, keys, entry)?;
        limits.check_count(count).map_err(self.exceeded(&path))
    }

    /// The position and the entry of the file at `path`.
    pub(crate) fn file(&self, path: &str) -> Result<Option<(usize, &Value)>, Finding> {
        let mut files = self.list("files")?.iter().enumerate();
        Ok(files.find(|(_, file)| file["path"] == path))
    }

    /// Adds a file on behalf of `variable`. Other content at its path is not ours to replace.
    ///
    /// # Errors
    ///
    /// If the class has another file at that path, or the file is larger than Cluster API allows.
    pub fn add_file(&mut self, variable: &str, file: impl Serialize) -> Result<(), Finding> {
        let file = self.template.to_value("files", file)?;
        self.ensure_free(variable, &file)?;
        self.put("files", &["path"], file)
    }

    /// Fails if the class has a file at the path of `file`, unless both have the same content.
    pub(crate) fn ensure_free(&self, variable: &str, file: &Value) -> Result<(), Finding> {
        let differs = |other: &Value| {
            let mut content = ["content", "contentFrom", "encoding"].into_iter();
            other["append"] == true || content.any(|field| other[field] != file[field])
        };
        let (path, mut files) = (json::text(&file["path"]), self.list("files")?.iter());
        let Some(index) = files.position(|other| other["path"] == path && differs(other)) else {
            return Ok(());
        };
        let message = format!("is {path}, which {variable} would overwrite");
        let finding = self.fault(FieldPath::from("files").index(index).key("path"), message);
        Err(finding.help("give the class's file another name, or remove one of the two"))
    }

    /// Adds a file, or replaces in place the file with the same path. Use this only after checking
    /// the class's file. Otherwise use [`Self::add_file`].
    pub(crate) fn put_file(&mut self, file: impl Serialize) -> Result<(), Finding> {
        self.upsert("files", &["path"], file)
    }

    pub(crate) fn remove_file(&mut self, path: &str) -> Result<(), Finding> {
        self.edit("files", |template, files| {
            template.remove_entries(files, |file| file["path"] == path)
        })
    }

    /// Runs `command` before the node joins, after the commands already there.
    ///
    /// cloud-init carries on after a failed command, and a node that joined without its settings
    /// would look healthy. All commands share one shell, so `exit` stops the join. `command` is
    /// shell code: quote whatever a variable puts into it.
    ///
    /// # Errors
    ///
    /// If the command is too long, or there are too many commands, for Cluster API.
    pub fn run_before(&mut self, command: &str) -> Result<(), Finding> {
        self.upsert(self.commands_before(), &[], format!("{command} || exit 1"))
    }

    /// The list of the commands that run before the node joins.
    pub(crate) fn commands_before(&self) -> &'static str {
        match self.bootstrap() {
            Bootstrap::Kubeadm => "preKubeadmCommands",
            Bootstrap::EksConfig => "preBootstrapCommands",
            Bootstrap::Nodeadm => "preNodeadmCommands",
        }
    }

    /// Runs `command` after kubeadm and the commands already there.
    pub(crate) fn run_after_kubeadm(&mut self, command: &str) -> Result<(), Finding> {
        self.upsert("postKubeadmCommands", &[], command)
    }

    pub(super) fn edit(
        &mut self,
        path: &str,
        change: impl FnOnce(&mut Template, &str) -> Result<(), Finding>,
    ) -> Result<(), Finding> {
        const SPEC: &str = "kubeadmConfigSpec";
        // v1beta1 requires the object even when it is empty, and v1beta2 then forbids it.
        let must_stay = self.is_v1beta1() && self.template.get(SPEC).is_some();
        let (path, limits) = (self.path(path), self.limits(path));
        change(self.template, &path)?;
        if must_stay && self.template.get(SPEC).is_none() {
            self.template.set(SPEC, serde_json::Map::new())?;
        }
        let written = self.template.get(&path).unwrap_or(&Value::Null);
        limits.check(written).map_err(self.exceeded(&path))
    }

    fn limits<'p>(&self, path: &'p str) -> Limits<'p> {
        match self.bootstrap() {
            Bootstrap::Kubeadm => Limits::at(path),
            Bootstrap::EksConfig | Bootstrap::Nodeadm => Limits::NONE,
        }
    }

    fn exceeded(&self, path: &str) -> impl FnOnce(String) -> Finding {
        move |message| LIMIT_EXCEEDED.at(place(self.template.id, path), message)
    }

    fn root(&self) -> &'static str {
        match self.template.r#type.role {
            Role::ControlPlane => "kubeadmConfigSpec.",
            _ => "",
        }
    }

    fn path<'p>(&self, path: &'p str) -> Cow<'p, str> {
        match self.root() {
            "" => path.into(),
            root => [root, path].concat().into(),
        }
    }
}

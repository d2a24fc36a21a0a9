//! The kubeadm settings of a control plane or worker template, in either API version.

use serde::Serialize;
use serde_json::Value;

use super::{Role, Template};
use crate::finding::{FieldPath, Finding};

/// A file that cloud-init writes on a node.
#[derive(Debug, Serialize)]
pub(crate) struct File<'a> {
    pub(crate) path: &'a str,
    pub(crate) permissions: &'a str,
    pub(crate) content: &'a str,
}

/// A view of a template whose paths start at its `KubeadmConfigSpec`.
pub(crate) struct Kubeadm<'t, 'a> {
    template: &'t mut Template<'a>,
}

impl<'t, 'a> Kubeadm<'t, 'a> {
    pub(crate) fn of(template: &'t mut Template<'a>) -> Self {
        Self { template }
    }

    pub(crate) fn fault(&self, field: FieldPath, message: impl Into<String>) -> Finding {
        let field = FieldPath::from(self.root()).join(field);
        self.template.fault(field, message)
    }

    pub(crate) fn list(&self, path: &str) -> Result<&[Value], Finding> {
        self.template.list(&self.path(path))
    }

    pub(crate) fn set_list(
        &mut self,
        path: &str,
        entries: &[impl Serialize],
    ) -> Result<(), Finding> {
        self.edit(path, |template, path| template.set_list(path, entries))
    }

    /// The position and the entry of the file at `path`.
    pub(crate) fn file(&self, path: &str) -> Result<Option<(usize, &Value)>, Finding> {
        let mut files = self.list("files")?.iter().enumerate();
        Ok(files.find(|(_, file)| file["path"] == path))
    }

    /// Adds a file, or replaces the one with its path where that stands.
    pub(crate) fn put_file(&mut self, file: impl Serialize) -> Result<(), Finding> {
        self.edit("files", |template, files| {
            template.upsert(files, &["path"], file)
        })
    }

    pub(crate) fn remove_file(&mut self, path: &str) -> Result<(), Finding> {
        self.edit("files", |template, files| {
            template.remove_entries(files, |file| file["path"] == path)
        })
    }

    /// Runs `command` before kubeadm, after the commands already there.
    pub(crate) fn run_before(&mut self, command: &str) -> Result<(), Finding> {
        self.add_once("preKubeadmCommands", command)
    }

    /// Runs `command` after kubeadm and the commands already there.
    pub(crate) fn run_after(&mut self, command: &str) -> Result<(), Finding> {
        self.add_once("postKubeadmCommands", command)
    }

    fn add_once(&mut self, path: &str, entry: &str) -> Result<(), Finding> {
        self.edit(path, |template, path| template.upsert(path, &[], entry))
    }

    fn edit(
        &mut self,
        path: &str,
        change: impl FnOnce(&mut Template, &str) -> Result<(), Finding>,
    ) -> Result<(), Finding> {
        const SPEC: &str = "kubeadmConfigSpec";
        let existed = self.template.get(SPEC).is_some();
        let path = self.path(path);
        change(self.template, &path)?;
        // v1beta1 requires the object even when it is empty, and v1beta2 then forbids it.
        if existed && self.is_v1beta1() && self.template.get(SPEC).is_none() {
            self.template.set(SPEC, serde_json::Map::new())?;
        }
        Ok(())
    }

    fn is_v1beta1(&self) -> bool {
        self.template.r#type.version == "v1beta1"
    }

    fn root(&self) -> &'static str {
        match self.template.r#type.role {
            Role::ControlPlane => "kubeadmConfigSpec.",
            _ => "",
        }
    }

    fn path(&self, path: &str) -> String {
        [self.root(), path].concat()
    }
}

//! kubeadm's `extraArgs` and `kubeletExtraArgs`: a map in v1beta1, and in v1beta2 a list of names
//! and values in which no name may repeat.

use serde_json::{Value, json};

use super::Node;
use crate::base::finding::Finding;

impl Node<'_, '_> {
    /// The value of the argument `name` among the arguments at `path`.
    pub(crate) fn arg(&self, path: &str, name: &str) -> Option<&str> {
        match self.get(path)? {
            Value::Array(args) => args.iter().find(|arg| arg["name"] == name)?["value"].as_str(),
            args => args[name].as_str(),
        }
    }

    pub(crate) fn set_arg(&mut self, path: &str, name: &str, value: &str) -> Result<(), Finding> {
        if self.is_v1beta1() {
            self.edit(path, |template, path| template.set_key(path, name, value))
        } else {
            self.put(path, &["name"], json!({"name": name, "value": value}))
        }
    }

    /// Adds an argument unless the class has one of that name.
    pub(crate) fn default_arg(
        &mut self,
        path: &str,
        name: &str,
        value: &str,
    ) -> Result<(), Finding> {
        match self.arg(path, name) {
            Some(_) => Ok(()),
            None => self.set_arg(path, name, value),
        }
    }

    /// Sorts arguments by name. A map has no order to change.
    pub(crate) fn sort_args(&mut self, path: &str) -> Result<(), Finding> {
        match self.get(path) {
            Some(Value::Array(args)) if !args.is_sorted_by_key(|arg| arg["name"].as_str()) => self
                .edit(path, |template, path| {
                    if let Value::Array(args) = template.slot(path)? {
                        args.sort_by_cached_key(|arg| arg["name"].as_str().map(str::to_owned));
                    }
                    Ok(())
                }),
            _ => Ok(()),
        }
    }
}

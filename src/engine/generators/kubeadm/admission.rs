//! Registers a plugin with the API server's admission control, beside those of the class.

use serde_json::{Value, json};

use super::api_server::{self, ARGS};
use crate::base::finding::{FieldPath, Finding};
use crate::base::scalars::PastedText;
use crate::base::yaml;
use crate::engine::template::{File, Node};

const FILE_ARG: &str = "admission-control-config-file";
const DEFAULT_PATH: &str = "/etc/kubernetes/admission.yaml";
const KIND: &str = "AdmissionConfiguration";

pub(super) struct Plugin {
    pub(super) name: &'static str,
    /// Where the API server reads the plugin's own configuration.
    pub(super) path: &'static str,
    pub(super) volume: &'static str,
}

/// Enables `plugin` with `configuration`, which replaces any configuration from the class.
pub(super) fn register(
    node: &mut Node,
    plugin: &Plugin,
    configuration: &Value,
) -> Result<(), Finding> {
    list_in_admission_file(node, plugin)?;
    let path = api_server::expose(node, plugin.volume, plugin.path)?;
    put_yaml(node, &path, configuration)?;
    enable(node, plugin.name)
}

fn list_in_admission_file(node: &mut Node, plugin: &Plugin) -> Result<(), Finding> {
    let named = node.arg(ARGS, FILE_ARG).map(str::to_owned);
    let path = named.as_deref().unwrap_or(DEFAULT_PATH);
    let class_has_one = named.is_some() || api_server::is_mount_point(node, path)?;
    node.default_arg(ARGS, FILE_ARG, path)?;
    let path = api_server::expose(node, "admission-config", path)?;
    let entry = json!({"name": plugin.name, "path": plugin.path});

    let Some((index, file)) = node.file(&path)? else {
        if class_has_one {
            let message = format!("lacks {path}, to which {} must be added", plugin.name);
            let help = "put the admission file in the class, because topopatch cannot edit a file \
                in the node image";
            return Err(node.fault("files".into(), message).help(help));
        }
        let api_version = "apiserver.config.k8s.io/v1";
        let document = json!({"apiVersion": api_version, "kind": KIND, "plugins": [entry]});
        return put_yaml(node, &path, &document);
    };
    let refuse = |reason: String| {
        let message = format!("{reason}, so {} cannot be added to it", plugin.name);
        node.fault(FieldPath::from("files").index(index), message)
    };
    let before = read(file).map_err(refuse)?;
    let mut document = before.clone();
    add(&mut document, entry).ok_or_else(|| refuse("has a malformed list of plugins".into()))?;
    // Rewriting an unchanged file would remove the class's comments.
    if document == before {
        return Ok(());
    }
    let mut file = file.clone();
    file["content"] = to_yaml(node, &document)?.into();
    node.put_file(file)
}

/// The document in an entry of `files`, or why it cannot be edited.
fn read(file: &Value) -> Result<Value, String> {
    let is_whole = file["encoding"].is_null() && file["append"] != true;
    let Some(content) = file["content"].as_str().filter(|_| is_whole) else {
        return Err("is not given in full as plain `content`".into());
    };
    if PastedText::has_jinja(content) {
        return Err("is a template that only the node can fill in".into());
    }
    // The parser's message could quote a credential.
    match yaml::value_from_str(content) {
        Ok(document) if document["kind"] == KIND => Ok(document),
        _ => Err(format!("is not an {KIND} in YAML")),
    }
}

/// Adds `entry` to the document's plugins, or points the plugin of that name at its path.
fn add(document: &mut Value, entry: Value) -> Option<()> {
    let plugins = document.as_object_mut()?.entry("plugins");
    let plugins = plugins.or_insert(Value::Null);
    if plugins.is_null() {
        *plugins = json!([]);
    }
    let plugins = plugins.as_array_mut()?;
    match plugins.iter_mut().find(|p| p["name"] == entry["name"]) {
        Some(listed) => {
            let listed = listed.as_object_mut()?;
            // An inline configuration would take precedence over `path`.
            listed.remove("configuration");
            listed.insert("path".into(), entry["path"].clone());
        }
        None => plugins.push(entry),
    }
    Some(())
}

fn enable(node: &mut Node, name: &str) -> Result<(), Finding> {
    const ENABLE: &str = "enable-admission-plugins";
    const DISABLE: &str = "disable-admission-plugins";
    let lists_it = |list: &str| list.split(',').any(|listed| listed.trim() == name);
    if node.arg(ARGS, DISABLE).is_some_and(lists_it) {
        let message = format!("lists {name}, which the Cluster configures");
        return Err(api_server::argument_fault(node, DISABLE, &message));
    }
    // Setting the argument replaces kubeadm's default, `NodeRestriction`, which limits kubelets to
    // their own Nodes.
    let enabled = match node.arg(ARGS, ENABLE).unwrap_or("NodeRestriction") {
        list if lists_it(list) => return Ok(()),
        "" => name.to_owned(),
        list => format!("{list},{name}"),
    };
    node.set_arg(ARGS, ENABLE, &enabled)
}

fn put_yaml(node: &mut Node, path: &str, document: &Value) -> Result<(), Finding> {
    let content = &to_yaml(node, document)?;
    node.put_file(File {
        path,
        permissions: "0600",
        content,
    })
}

fn to_yaml(node: &Node, document: &Value) -> Result<String, Finding> {
    yaml::to_string(document).map_err(|error| node.fault("files".into(), error.to_string()))
}

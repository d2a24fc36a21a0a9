//! Finds a context's cluster and user in kubeconfig files, as kubectl does.
//!
//! No error quotes a file, which holds credentials.

use std::path::{Path, PathBuf};
use std::{env, fs};

use anyhow::{Context, Result, anyhow, ensure};
use kube::config::{AuthInfo, Cluster};
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::base::{json, yaml};
use crate::input::files::File;

/// The fields that name a file, which is relative to the kubeconfig.
const PATHS: [&str; 5] = [
    "certificate-authority",
    "client-certificate",
    "client-key",
    "tokenFile",
    "exec.command",
];

/// What one context refers to.
pub(crate) struct Selected {
    pub(crate) cluster: Cluster,
    pub(crate) user: AuthInfo,
    pub(crate) namespace: String,
}

/// Each file with its document. If two entries have the same name, the earlier file wins.
struct Merged(Vec<(PathBuf, Value)>);

/// Without a `path`, it reads the files of `$KUBECONFIG`, or else `~/.kube/config`.
pub(crate) fn select(path: Option<&Path>, context: Option<&str>) -> Result<Selected> {
    let paths = path.map_or_else(default_paths, |path| Ok(vec![path.to_owned()]))?;
    let read = |path: PathBuf| {
        let document = read(&path);
        let document =
            document.with_context(|| format!("{} is not a readable kubeconfig", path.display()))?;
        Ok((path, document))
    };
    let merged = Merged(paths.into_iter().map(read).collect::<Result<_>>()?);
    select_in(&merged, context)
}

/// The current context of a kubeconfig that someone else wrote. It must not make us run a program, or
/// send one of our files.
pub(crate) fn select_untrusted(text: &str) -> Result<Selected> {
    let merged = Merged(vec![("its value".into(), parse(text)?)]);
    let selected = select_in(&merged, None)?;
    let Selected { cluster, user, .. } = &selected;
    let refused = [
        ("exec", user.exec.is_some()),
        ("auth-provider", user.auth_provider.is_some()),
        ("tokenFile", user.token_file.is_some()),
        ("client-certificate", user.client_certificate.is_some()),
        ("client-key", user.client_key.is_some()),
        (
            "certificate-authority",
            cluster.certificate_authority.is_some(),
        ),
    ];
    for (field, is_set) in refused {
        ensure!(
            !is_set,
            "the kubeconfig has {field}, but a workload cluster's kubeconfig must not name a \
             program or a file"
        );
    }
    Ok(selected)
}

fn select_in(merged: &Merged, context: Option<&str>) -> Result<Selected> {
    let current = (merged.0.iter()).find_map(|(_, document)| document["current-context"].as_str());
    let name = context.or(current);
    let name = name.context("the kubeconfig has no current-context")?;
    let context: Option<Value> = merged.entry("context", name)?;
    let context = context.with_context(|| format!("the kubeconfig has no context {name:?}"))?;
    let [cluster, user] = ["cluster", "user"].map(|key| json::text(&context[key]));
    let missing =
        || format!("the kubeconfig has no cluster {cluster:?}, which the context {name:?} names");
    Ok(Selected {
        cluster: merged.entry("cluster", cluster)?.with_context(missing)?,
        user: merged.entry("user", user)?.unwrap_or_default(),
        namespace: context["namespace"]
            .as_str()
            .unwrap_or("default")
            .to_owned(),
    })
}

fn default_paths() -> Result<Vec<PathBuf>> {
    let listed = env::var_os("KUBECONFIG").filter(|list| !list.is_empty());
    let (mut paths, absence): (Vec<_>, _) = match listed {
        Some(list) => (
            env::split_paths(&list).collect(),
            "no file of $KUBECONFIG exists",
        ),
        None => (
            Vec::from_iter(env::home_dir().map(|home| home.join(".kube/config"))),
            "$KUBECONFIG is not set, and ~/.kube/config does not exist",
        ),
    };
    paths.retain(|path| path.exists());
    ensure!(!paths.is_empty(), "there is no kubeconfig: {absence}");
    Ok(paths)
}

fn read(path: &Path) -> Result<Value> {
    let file =
        File::from_reader("it", fs::File::open(path)?).map_err(|fault| anyhow!(fault.message))?;
    parse(file.text())
}

fn parse(text: &str) -> Result<Value> {
    let mut document = yaml::value_from_str(text).map_err(|error| match error.position {
        Some(position) => anyhow!("line {} is not valid YAML or JSON", position.line),
        None => anyhow!(error.message),
    })?;
    ensure!(
        document.is_object() || document.is_null(),
        "it is not a mapping"
    );
    drop_unset(&mut document);
    Ok(document)
}

/// Go makes no difference between an absent field, a null and an empty string.
fn drop_unset(node: &mut Value) {
    match node {
        Value::Object(fields) => {
            // An exec plugin's variable can be set to nothing.
            fields.retain(|key, value| !value.is_null() && (*value != "" || key == "value"));
            fields.values_mut().for_each(drop_unset);
        }
        Value::Array(items) => items.iter_mut().for_each(drop_unset),
        _ => {}
    }
}

impl Merged {
    /// The `kind` called `name`: a context, a cluster or a user.
    fn entry<T: DeserializeOwned>(&self, kind: &str, name: &str) -> Result<Option<T>> {
        let found = self.0.iter().find_map(|(path, document)| {
            let mut entries = json::items(&document[format!("{kind}s")]).iter();
            let entry = entries.find(|entry| json::text(&entry["name"]) == name)?;
            Some((path, entry.get(kind)?.clone()))
        });
        let Some((path, mut entry)) = found else {
            return Ok(None);
        };
        let folder = path.parent().unwrap_or(path);
        for field in PATHS {
            // A command without a slash is looked for in `$PATH`.
            if let Some(Value::String(file)) = json::get_mut(&mut entry, field)
                && (field != "exec.command" || file.contains('/'))
            {
                *file = folder.join(&*file).display().to_string();
            }
        }
        serde_path_to_error::deserialize(entry)
            .map(Some)
            .map_err(|error| {
                let (path, field) = (path.display(), error.path());
                anyhow!("{path}: the field {field} of the {kind} {name:?} is not valid")
            })
    }
}

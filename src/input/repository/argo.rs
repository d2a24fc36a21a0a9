//! What Argo CD builds for an Application.

use std::path::{Path, PathBuf};

use glob::Pattern;
use serde_json::Value;
use walkdir::WalkDir;

use super::build::{Plan, Tool};
use super::folder::kustomization_in;
use super::helm::Release;
use super::kustomize::{self, inline_patches};
use super::pointer::{Known, Resolved, Stop, below};
use super::tree::cleaned;
use crate::base::finding::FieldPath;
use crate::base::json::{items, text};
use crate::base::yaml;
use crate::capi::Object;
use crate::input::files::{is_manifest, is_visible};

/// One outcome for each of its sources that has manifests.
pub(super) fn application<'a>(
    known: &Known<'a>,
    resolved: &mut Resolved<'a>,
) -> Vec<Result<Plan, Stop>> {
    let spec = &resolved.pointer.object["spec"];
    let sources = match items(&spec["sources"]) {
        [] => vec![(FieldPath::from("spec.source"), &spec["source"])],
        all => (all.iter().enumerate())
            .map(|(at, source)| (FieldPath::from("spec.sources").index(at), source))
            .collect(),
    };
    resolved
        .origin
        .extend(["server", "name"].map(|key| spec["destination"][key].clone()));
    for (_, source) in &sources {
        resolved
            .origin
            .extend([&source["repoURL"], &source["targetRevision"]].map(Value::clone));
    }
    let has_manifests = |source: &Value| {
        ["path", "chart"]
            .iter()
            .any(|key| source.get(key).is_some())
            || source.get("ref").is_none()
    };
    let sources = sources
        .into_iter()
        .filter(|(_, source)| has_manifests(source));
    sources
        .map(|(field, source)| plan(known, resolved, source, &field))
        .collect()
}

fn plan<'a>(
    known: &Known<'a>,
    resolved: &mut Resolved<'a>,
    source: &Value,
    field: &FieldPath,
) -> Result<Plan, Stop> {
    let namespace = resolved.pointer.object["spec"]["destination"]["namespace"].as_str();
    let namespace = namespace.filter(|name| !name.is_empty()).map(str::to_owned);
    let path = text(&source["path"]);
    let place = match source["chart"].as_str() {
        Some(chart) => Err(Stop::Gap(format!(
            "it installs the chart {chart} from a Helm repository"
        ))),
        None if source.get("plugin").is_some() => {
            Err(Stop::Gap("a plugin of Argo CD builds it".into()))
        }
        None => {
            top(known, resolved, source, path).and_then(|top| Ok((known.folder(&top, path)?, top)))
        }
    };
    // Even for a chart that is out of reach, so that a change to its values is noticed.
    let values = value_files(known, resolved, &source["helm"], place.as_ref().ok());
    let (folder, _) = place?;
    let own = format!(
        ".argocd-source-{}.yaml",
        Object(resolved.pointer.object).name()
    );
    for name in [".argocd-source.yaml", &own] {
        if let Ok(file) = known.context.tree.read(&folder.join(name)) {
            resolved.omissions.push((
                format!("its overrides in {name} are not applied"),
                file.text().into(),
            ));
        }
    }
    let tool = if folder.join("Chart.yaml").exists()
        && source
            .get("kustomize")
            .or(source.get("directory"))
            .is_none()
    {
        Tool::Helm(Release {
            namespace: namespace.clone(),
            ..release(
                resolved,
                &source["helm"],
                &field.clone().key("helm"),
                values?,
            )?
        })
    } else if kustomization_in(&folder).is_some() && source.get("directory").is_none() {
        let own = &source["kustomize"];
        resolved
            .patches
            .push(field.clone().join("kustomize.patches"));
        let keys = [
            "namespace",
            "namePrefix",
            "nameSuffix",
            "components",
            "commonLabels",
            "commonAnnotations",
            "patches",
        ];
        let fields = keys.map(|key| match key {
            "patches" => (key, inline_patches(&own[key])),
            _ => (key, own[key].clone()),
        });
        Tool::Kustomize {
            edit: kustomize::edit(fields),
            post_build: None,
        }
    } else {
        Tool::None(directory(&folder, &source["directory"])?)
    };
    Ok(Plan {
        namespace,
        ..Plan::new(folder, tool)
    })
}

/// Returns the root of a source's repository, if the source is the current state of this
/// repository.
fn top(known: &Known, resolved: &Resolved, source: &Value, path: &str) -> Result<PathBuf, Stop> {
    let revision = text(&source["targetRevision"]);
    let is_commit = revision.len() >= 7 && revision.bytes().all(|byte| byte.is_ascii_hexdigit());
    let is_version = revision
        .trim_start_matches(['v', '^', '~', '<', '>', '='])
        .starts_with(|c: char| c.is_ascii_digit() || c == '*');
    if is_commit || is_version || revision.starts_with("refs/tags/") {
        return Err(Stop::Gap(format!(
            "it is pinned to the revision {revision}"
        )));
    }
    known.top(resolved.pointer, source["repoURL"].as_str(), path)
}

/// Reads a source's Helm value files. `place` is the chart's folder and the root of its repository,
/// if those can be read.
fn value_files(
    known: &Known,
    resolved: &mut Resolved,
    helm: &Value,
    place: Option<&(PathBuf, PathBuf)>,
) -> Result<Vec<String>, Stop> {
    let sources = items(&resolved.pointer.object["spec"]["sources"]);
    let mut texts = Vec::new();
    for written in items(&helm["valueFiles"]).iter().map(text) {
        let referred = written
            .strip_prefix('$')
            .and_then(|rest| rest.split_once('/'));
        let referred = referred
            .and_then(|(name, path)| Some((sources.iter().find(|s| s["ref"] == name)?, path)));
        let path = match (referred, place) {
            (Some((source, path)), _) => below(&top(known, resolved, source, path)?, path),
            (None, None) => continue,
            (None, Some(_)) if written.contains(['$', '*', ':']) => {
                return Err(Stop::Gap(format!(
                    "only Argo CD can find its values {written}"
                )));
            }
            (None, Some((_, top))) if written.starts_with('/') => below(top, written),
            (None, Some((chart, _))) => cleaned(&chart.join(written)),
        };
        if helm["ignoreMissingValueFiles"] != true || path.exists() {
            texts.push(resolved.add_file(known.context, &path)?);
        }
    }
    Ok(texts)
}

fn release(
    resolved: &mut Resolved,
    helm: &Value,
    field: &FieldPath,
    mut values: Vec<String>,
) -> Result<Release, Stop> {
    let pointer = resolved.pointer;
    if helm.get("fileParameters").is_some() || helm["parameters"].to_string().contains("ARGOCD_") {
        return Err(Stop::Gap(
            "only Argo CD can fill in its Helm parameters".into(),
        ));
    }
    if let Some(object) = helm.get("valuesObject") {
        values.push(object.to_string());
        resolved.add_values(object, pointer, &field.clone().key("valuesObject"), false);
    } else if let Some(written) = helm["values"].as_str() {
        values.push(written.to_owned());
        let parsed = yaml::value_from_str(written).unwrap_or_default();
        resolved.add_values(&parsed, pointer, &field.clone().key("values"), true);
    }
    let mut settings = Vec::new();
    for (index, parameter) in items(&helm["parameters"]).iter().enumerate() {
        let (name, value) = (text(&parameter["name"]), text(&parameter["value"]));
        let flag = if parameter["forceString"] == true {
            "--set-string"
        } else {
            "--set"
        };
        // Argo CD keeps a comma as text, but in a list such as `{a,b}`.
        let is_list = value.starts_with('{') && value.ends_with('}');
        let escaped = if is_list {
            value.to_owned()
        } else {
            value.replace("\\,", ",").replace(',', "\\,")
        };
        settings.push(format!("{flag}={name}={escaped}"));
        let field = field.clone().key("parameters").index(index).key("value");
        resolved.add_setting(
            name.rsplit('.').next().unwrap_or(name),
            value.into(),
            pointer,
            field,
        );
    }
    let name = helm["releaseName"]
        .as_str()
        .unwrap_or(Object(pointer.object).name());
    Ok(Release {
        name: Some(name.to_owned()),
        values,
        settings,
        ..Release::default()
    })
}

/// The manifests of a plain folder.
fn directory(folder: &Path, options: &Value) -> Result<Vec<PathBuf>, Stop> {
    let depth = if options["recurse"] == true {
        usize::MAX
    } else {
        1
    };
    let walk = WalkDir::new(folder).max_depth(depth).sort_by_file_name();
    let [included, excluded] = ["include", "exclude"].map(|key| patterns(text(&options[key])));
    let mut paths = Vec::new();
    for entry in walk.into_iter().filter_entry(is_visible).flatten() {
        let within = entry.path().strip_prefix(folder).unwrap_or(entry.path());
        let is_among = |patterns: &[Pattern]| patterns.iter().any(|p| p.matches_path(within));
        if entry.path().is_dir()
            || is_among(&excluded)
            || !(included.is_empty() || is_among(&included))
        {
            continue;
        }
        if within
            .extension()
            .is_some_and(|extension| extension == "jsonnet")
        {
            return Err(Stop::Gap("its folder holds Jsonnet".into()));
        }
        paths.extend(is_manifest(within).then(|| entry.path().to_owned()));
    }
    Ok(paths)
}

/// One pattern for each choice in `{a,b}`.
fn patterns(written: &str) -> Vec<Pattern> {
    let choice = written
        .split_once('{')
        .and_then(|(head, rest)| Some((head, rest.split_once('}')?)));
    let texts = match choice {
        Some((head, (choices, tail))) => choices
            .split(',')
            .map(|choice| format!("{head}{choice}{tail}"))
            .collect(),
        None => vec![written.to_owned()],
    };
    // `*` matches a slash too.
    let texts = texts
        .iter()
        .filter(|text| !text.is_empty())
        .map(|text| text.replace("**", "*"));
    texts.filter_map(|text| Pattern::new(&text).ok()).collect()
}

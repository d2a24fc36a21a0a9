//! What Flux builds for a Kustomization and for a `HelmRelease`.

use std::path::PathBuf;

use serde_json::{Value, json};

use super::build::{Plan, PostBuild, Tool};
use super::helm::Release;
use super::kustomize::inline_patches;
use super::pointer::{Found, Known, Resolved, Stop, below};
use super::tree::cleaned;
use crate::base::finding::FieldPath;
use crate::base::json::{self, items, text};
use crate::base::yaml;
use crate::capi::Object;
use crate::input::files::CIPHERTEXT;

pub(super) fn kustomization<'a>(
    known: &Known<'a>,
    resolved: &mut Resolved<'a>,
) -> Result<Plan, Stop> {
    let spec = &resolved.pointer.object["spec"];
    let post_build = post_build(known, resolved);
    let path = text(&spec["path"]);
    let top = top(known, resolved, &spec["sourceRef"], path)?;
    let folder = known.folder(&top, path)?;
    // Its patterns are not applied, so a change to them must not pass.
    let above = folder.ancestors().filter(|above| above.starts_with(&top));
    let ignored =
        above.filter_map(|above| known.context.tree.read(&above.join(".sourceignore")).ok());
    resolved
        .origin
        .extend(ignored.map(|file| file.text().into()));
    let old_fields = ["patchesStrategicMerge", "patchesJson6902"];
    if let Some(field) = old_fields.iter().find(|field| spec.get(field).is_some()) {
        return Err(Stop::Gap(format!(
            "it has {field}, which Flux's v1 API replaced with patches"
        )));
    }
    let is_kept = |component: &&Value| {
        spec["ignoreMissingComponents"] != true || folder.join(text(component)).exists()
    };
    let fields = [
        ("namespace", spec["targetNamespace"].clone()),
        ("namePrefix", spec["namePrefix"].clone()),
        ("nameSuffix", spec["nameSuffix"].clone()),
        ("patches", inline_patches(&spec["patches"])),
        (
            "components",
            items(&spec["components"])
                .iter()
                .filter(is_kept)
                .cloned()
                .collect(),
        ),
    ];
    resolved.patches.push("spec.patches".into());
    let edit = super::kustomize::edit(fields);
    Ok(Plan {
        metadata: spec["commonMetadata"].clone(),
        ..Plan::new(folder, Tool::Kustomize { edit, post_build })
    })
}

pub(super) fn release<'a>(known: &Known<'a>, resolved: &mut Resolved<'a>) -> Result<Plan, Stop> {
    let pointer = resolved.pointer;
    let (object, spec) = (Object(pointer.object), &pointer.object["spec"]);
    let target = spec["targetNamespace"].as_str();
    let own_name = target.map_or(object.name().to_owned(), |target| {
        format!("{target}-{}", object.name())
    });
    let mut release = Release {
        name: Some(spec["releaseName"].as_str().map_or(own_name, str::to_owned)),
        namespace: Some(target.unwrap_or(object.namespace()).to_owned())
            .filter(|name| !name.is_empty()),
        ..Release::default()
    };
    add_values(known, resolved, &mut release);
    let chart = &spec["chart"]["spec"];
    let path = text(&chart["chart"]);
    let top = top(
        known,
        resolved,
        spec.get("chartRef").unwrap_or(&chart["sourceRef"]),
        path,
    )?;
    let mut files = Vec::new();
    for file in items(&chart["valuesFiles"])
        .iter()
        .map(|file| below(&top, text(file)))
    {
        if chart["ignoreMissingValuesFiles"] != true || file.exists() {
            files.push(resolved.add_file(known.context, &file)?);
        }
    }
    let files_state = json!(files);
    release.values.splice(..0, files);
    // Flux puts these files in the place of the chart's own, while Helm always reads that one.
    let own = cleaned(&below(&top, path).join("values.yaml"));
    let listed = items(&chart["valuesFiles"]);
    if !listed.is_empty()
        && own.exists()
        && listed
            .iter()
            .all(|file| cleaned(&below(&top, text(file))) != own)
    {
        let reason =
            "its valuesFiles leave out the chart's values.yaml, which Helm reads all the same";
        resolved.omissions.push((reason.to_owned(), files_state));
    }
    for (index, renderer) in items(&spec["postRenderers"]).iter().enumerate() {
        let patches = inline_patches(&renderer["kustomize"]["patches"]);
        release
            .patches
            .extend(Some(patches).filter(|patches| !json::is_empty(patches)));
        resolved.patches.push(
            FieldPath::from("spec.postRenderers")
                .index(index)
                .join("kustomize.patches"),
        );
    }
    Ok(Plan {
        namespace: release.namespace.clone(),
        metadata: spec["commonMetadata"].clone(),
        ..Plan::new(known.folder(&top, path)?, Tool::Helm(release))
    })
}

/// Returns the root of the repository that `reference` names, if that is the current state of this
/// repository.
fn top(
    known: &Known,
    resolved: &mut Resolved,
    reference: &Value,
    path: &str,
) -> Result<PathBuf, Stop> {
    let source = known.find(resolved.pointer, reference);
    let spec = source.map_or(&Value::Null, |source| &source.object["spec"]);
    resolved
        .origin
        .extend(["url", "ref", "include", "ignore", "sparseCheckout"].map(|key| spec[key].clone()));
    resolved
        .origin
        .push(resolved.pointer.object["spec"]["kubeConfig"].clone());
    resolved.inputs.push(spec.clone());
    let name = format!("{} {}", text(&reference["kind"]), text(&reference["name"]));
    if reference["kind"] != "GitRepository" {
        return Err(Stop::Gap(format!("it comes from {name}")));
    }
    let is_pinned = ["commit", "tag", "semver"]
        .iter()
        .any(|key| spec["ref"].get(key).is_some());
    if is_pinned || text(&spec["ref"]["name"]).starts_with("refs/tags/") {
        return Err(Stop::Gap(format!("{name} is pinned to a tag or a commit")));
    }
    if spec.get("include").is_some() {
        return Err(Stop::Gap(format!("{name} includes other repositories")));
    }
    match (
        known.top(resolved.pointer, spec["url"].as_str(), path),
        &known.context.tree.root,
    ) {
        // `flux bootstrap` gives this name to the repository that it writes to.
        (Err(_), Some(root)) if source.is_none() && reference["name"] == "flux-system" => {
            Ok(root.clone())
        }
        (top, _) => top,
    }
}

/// The `ConfigMap` or Secret that a pointer takes variables or values from.
fn holder<'a>(
    known: &Known<'a>,
    resolved: &mut Resolved<'a>,
    reference: &Value,
) -> Option<Found<'a>> {
    let found = known.find(resolved.pointer, reference);
    resolved
        .origin
        .extend(found.is_none().then(|| reference.clone()));
    match found {
        Some(found) => resolved
            .inputs
            .extend(found.data().map(|(key, value, _)| json!([key, value]))),
        None if reference["optional"] == true => {}
        None => {
            let (kind, name) = (text(&reference["kind"]), text(&reference["name"]));
            (resolved.omissions).push((format!("{kind} {name} is not in the input"), Value::Null));
        }
    }
    found
}

/// `None` if Flux substitutes nothing.
fn post_build<'a>(known: &Known<'a>, resolved: &mut Resolved<'a>) -> Option<PostBuild> {
    let pointer = resolved.pointer;
    let spec = pointer.object["spec"].get("postBuild")?;
    let (mut post_build, mut all) = (PostBuild::default(), Vec::new());
    for reference in items(&spec["substituteFrom"]) {
        match holder(known, resolved, reference) {
            Some(found) => all.extend(found.data().map(|entry| (found, entry))),
            None => post_build.is_partial = true,
        }
    }
    for (name, value) in spec["substitute"].as_object().into_iter().flatten() {
        let value = value
            .as_str()
            .map_or_else(|| value.to_string(), str::to_owned);
        all.push((
            pointer,
            (
                name,
                value,
                FieldPath::from("spec.postBuild.substitute").key(name),
            ),
        ));
    }
    for (found, (name, value, field)) in all {
        let is_encrypted = value.starts_with(CIPHERTEXT);
        post_build.is_partial |= is_encrypted;
        if is_encrypted && known.context.variables.is_some_and(|given| given.has(name)) {
            let reason = format!(
                "{name} is encrypted with SOPS, so the value that you gave is used instead"
            );
            resolved.omissions.push((reason, value.as_str().into()));
        }
        post_build
            .values
            .insert(name.to_owned(), value.replace('\n', ""));
        resolved.add_setting(name, value.into(), found, field);
    }
    let has_any = !post_build.values.is_empty()
        || !resolved.omissions.is_empty()
        || (post_build.is_partial && known.context.variables.is_some());
    (has_any || spec["substituteStrategy"] == "Always").then_some(post_build)
}

/// Adds the values of `valuesFrom`, and then the release's own values, which take precedence.
fn add_values<'a>(known: &Known<'a>, resolved: &mut Resolved<'a>, release: &mut Release) {
    let pointer = resolved.pointer;
    let spec = &pointer.object["spec"];
    for reference in items(&spec["valuesFrom"]) {
        let Some(found) = holder(known, resolved, reference) else {
            continue;
        };
        let key = reference["valuesKey"].as_str().unwrap_or("values.yaml");
        let name = format!("{} {}", text(&reference["kind"]), text(&reference["name"]));
        match (
            found.data().filter(|(own, ..)| *own == key).last(),
            reference["targetPath"].as_str(),
        ) {
            (None, _) => resolved
                .omissions
                .push((format!("{name} has no key {key}"), Value::Null)),
            (Some((_, value, _)), _) if value.starts_with(CIPHERTEXT) => {
                (resolved.omissions).push((
                    format!("the values in {name} are encrypted with SOPS"),
                    value.into(),
                ));
            }
            (Some((_, value, field)), Some(path)) => {
                release.settings.push(format!("--set={path}={value}"));
                resolved.add_setting(path, value.into(), found, field);
            }
            (Some((_, value, field)), None) => {
                resolved.add_values(
                    &yaml::value_from_str(&value).unwrap_or_default(),
                    found,
                    &field,
                    true,
                );
                release.values.push(value);
            }
        }
    }
    if let Some(values) = spec.get("values") {
        release.values.push(values.to_string());
        resolved.add_values(values, pointer, &"spec.values".into(), false);
    }
}

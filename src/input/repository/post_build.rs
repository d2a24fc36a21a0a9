//! Flux's substitution of `${VAR}`, which works on the text of each object that kustomize printed.

use itertools::Itertools;
use serde_json::Value;

use super::build::{Built, PostBuild};
use crate::base::yaml;
use crate::capi::Object;
use crate::input::files::{CIPHERTEXT, ENCRYPTED, File, Problem, Variables};

const OPT_OUT: &str = "kustomize.toolkit.fluxcd.io/substitute";
const SEPARATOR: &str = "\n---\n";

/// Substitutes the variables in each built object. An object for which that fails is dropped and
/// reported. `given` are the variables from the command line, which supply those that the input
/// lacks.
pub(super) fn substitute(built: &mut Built, post_build: &PostBuild, given: Option<&Variables>) {
    let variables = Variables::of_flux(&post_build.values, given.filter(|_| post_build.is_partial));
    for file in &mut built.files {
        let fill = |text: &str| {
            let object = yaml::value_from_str(text).unwrap_or_default();
            fill(text, &object, &variables)
                .map_err(|(problem, needle)| problem.at(built.recipe.first_use(&needle)))
        };
        let texts = file.text().split(SEPARATOR);
        let filled = texts.map(|text| {
            if text.contains('$') {
                fill(text)
            } else {
                Ok(text.to_owned())
            }
        });
        let (texts, problems): (Vec<_>, Vec<_>) = filled.partition_result();
        built.problems.extend(problems);
        *file = File::settled(file.name().to_owned(), texts.join(SEPARATOR));
    }
}

/// Substitutes the variables in one object's text. An error includes the text that it should point
/// to.
fn fill(text: &str, object: &Value, variables: &Variables) -> Result<String, (Problem, String)> {
    let object = Object(object);
    if [object.label(OPT_OUT), object.annotation(OPT_OUT)].contains(&Some("disabled")) {
        return Ok(text.to_owned());
    }
    // Flux would refuse the other kinds too, but they must not keep a Cluster from being checked.
    if !object.is_of_cluster_api() {
        return Ok(variables.fill_in_known(text));
    }
    let filled = variables.fill_in_all(text)?;
    let Some(name) = variables.first_used(text, |value| value.starts_with(CIPHERTEXT)) else {
        return Ok(filled);
    };
    let message = format!(
        "{} {} needs {name}, whose value is encrypted with SOPS",
        object.kind(),
        object.name()
    );
    let help = "give it a stand-in value with --env-file, or move it to a ConfigMap";
    Err((ENCRYPTED.about(message).help(help), format!("${{{name}")))
}

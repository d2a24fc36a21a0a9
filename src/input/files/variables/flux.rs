//! `${VAR}` as Flux substitutes it. The forms are clusterctl's, and the rule on unset ones is stricter.

use std::collections::BTreeMap;

use super::Variables;
use super::expand::{self, Fault, names_in};
use crate::input::files::problem::BAD_SUBSTITUTION;
use crate::input::files::{CIPHERTEXT, Problem};

impl Variables {
    /// Builds Flux's variables. `given` supplies the values that are missing from `values` or are
    /// encrypted there.
    pub(crate) fn of_flux(values: &BTreeMap<String, String>, given: Option<&Self>) -> Self {
        let mut variables = given.cloned().unwrap_or_default();
        for (name, value) in values {
            if !value.starts_with(CIPHERTEXT) || variables.get(name).is_none() {
                variables.environment.insert(name.clone(), value.clone());
            }
        }
        variables.is_flux = true;
        variables
    }

    pub(crate) fn has(&self, name: &str) -> bool {
        self.get(name).is_some()
    }

    /// Substitutes every form. An error includes the start of the form that failed.
    pub(crate) fn fill_in_all(&self, text: &str) -> Result<String, (Problem, String)> {
        let (offset, fault) = match expand::expand(text, self) {
            Ok(filled) => return Ok(filled.text().to_owned()),
            Err(failure) => failure,
        };
        let help = match fault {
            Fault::Unset(_) => {
                "set it under the Kustomization's postBuild; if only the management cluster has it, give it with --env-file"
            }
            _ => {
                "write `$${` for a literal `${`, or annotate the object with kustomize.toolkit.fluxcd.io/substitute: disabled"
            }
        };
        let mut problem = match fault {
            Fault::Malformed => {
                BAD_SUBSTITUTION.about("this is not a `${VAR}` form that Flux accepts")
            }
            fault => fault.problem(),
        };
        problem.help = vec![help.to_owned()];
        let name = names_in(&text[offset..]).next().unwrap_or_default();
        Err((problem, format!("${{{name}")))
    }

    /// Substitutes the forms that have a value, and leaves the others. Malformed text is returned
    /// unchanged.
    pub(crate) fn fill_in_known(&self, text: &str) -> String {
        let filled = match expand::expand(text, self) {
            Err((_, Fault::Unset(names))) => {
                let mut all = self.clone();
                all.environment.extend(
                    names
                        .into_iter()
                        .map(|name| (name.clone(), format!("${{{name}}}"))),
                );
                expand::expand(text, &all)
            }
            filled => filled,
        };
        filled.map_or_else(|_| text.to_owned(), |filled| filled.text().to_owned())
    }

    /// Returns the first variable in `text` whose value matches `is_it`.
    pub(crate) fn first_used<'t>(
        &self,
        text: &'t str,
        is_it: impl Fn(&str) -> bool,
    ) -> Option<&'t str> {
        names_in(text).find(|name| self.get(name).is_some_and(&is_it))
    }
}

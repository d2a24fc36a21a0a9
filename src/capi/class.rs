//! A ClusterClass, in v1beta1 or v1beta2.

use serde_json::Value;

use super::object::first_text;
use crate::base::finding::Owner;
use crate::base::json::{items, text};

/// A typed view that reads both API versions alike. [`super::Object`] has its metadata.
#[derive(Clone, Copy)]
pub(crate) struct ClusterClass<'a>(pub(crate) &'a Value);

impl<'a> ClusterClass<'a> {
    pub(crate) fn patches(self) -> &'a [Value] {
        items(&self.0["spec"]["patches"])
    }

    /// The full names of the GeneratePatches handlers that it calls.
    pub(crate) fn patch_handlers(self) -> impl Iterator<Item = &'a str> {
        self.patches().iter().filter_map(|patch| {
            let external = &patch["external"];
            first_text([
                &external["generatePatchesExtension"],
                &external["generateExtension"],
            ])
        })
    }

    /// The full names of the handlers that its patches call, for any hook.
    pub(crate) fn handlers(self) -> impl Iterator<Item = &'a str> {
        let external = self
            .patches()
            .iter()
            .filter_map(|patch| patch["external"].as_object());
        external.flatten().filter_map(|(_, name)| name.as_str())
    }

    /// Whether it can take a Cluster through several minor versions, one after the other.
    pub(crate) fn has_upgrade_plan(self) -> bool {
        self.kubernetes_versions().next().is_some() || self.has_upgrade_extension()
    }

    pub(crate) fn kubernetes_versions(self) -> impl Iterator<Item = &'a str> {
        items(&self.0["spec"]["kubernetesVersions"])
            .iter()
            .map(text)
    }

    /// Whether an extension chooses the steps of an upgrade.
    pub(crate) fn has_upgrade_extension(self) -> bool {
        self.0["spec"]["upgrade"].is_object()
    }

    /// Each worker class, by its list and its name, with the reference to its machine template.
    pub(crate) fn worker_machines(self) -> impl Iterator<Item = ([&'a str; 2], &'a Value)> {
        Owner::POOLS.into_iter().flat_map(move |(_, list)| {
            items(&self.0["spec"]["workers"][list])
                .iter()
                .map(move |class| {
                    let reference = class["infrastructure"].get("templateRef");
                    let reference =
                        reference.unwrap_or(&class["template"]["infrastructure"]["ref"]);
                    ([list, text(&class["class"])], reference)
                })
        })
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use crate::engine::hooks::Extension;

    #[test]
    fn a_class_is_ours_only_if_it_names_our_patch_handler() {
        let cases = [
            ("nutanix-patches-v1.topopatch", Some("nutanix")),
            ("eks-patches-v1.topopatch", Some("eks")),
            ("nutanix-patches-v1.other", None),
            ("nutanix-patches-v9.topopatch", None),
            ("vsphere-patches-v1.topopatch", None),
        ];
        let extension = Extension::new().unwrap();
        for field in ["generatePatchesExtension", "generateExtension"] {
            for (handler, provider) in cases {
                let patches = json!([{"name": "inline"}, {"external": {field: handler}}]);
                let class = json!({"spec": {"patches": patches}});
                let found = extension.engine_of_class(&class).map(|e| e.provider().name);
                assert_eq!(found, provider, "{class}");
            }
        }
    }
}

use serde_json::Value;

use crate::base::finding::{Code, Finding};
use crate::base::json;
use crate::base::scalars::RegistryUrl;
use crate::engine::generators::containerd::registries;
use crate::engine::rules::{Rule, Topology, files};
use crate::engine::variables::Root;

const CODE: Code = Code::error(
    "registry-http-ignored",
    "An entry of `imageRegistries` starts with `http://`. An entry gives a registry its login and \
     its CA, but containerd still pulls from it over HTTPS. containerd uses HTTP only for a \
     mirror. If your node image configures HTTP for the registry, remove the entry.",
)
.at_admission();

pub(super) const RULE: Rule = Rule { code: &CODE, check };

fn check(topology: &Topology, findings: &mut Vec<Finding>) {
    for (item, spec) in topology.nodes() {
        let named = item.config(Root::Cluster).map(registries::named);
        for registry in named.iter().flatten() {
            let url = registry.url;
            // containerd tries HTTP on the node itself without being told.
            let needs_telling = url.is_http() && !url.is_loopback() && !registry.is_mirror;
            if needs_telling && !is_asked_over_http(spec, url) {
                let host = if url.has_wildcard() {
                    "HOST"
                } else {
                    url.host()
                };
                let help = format!(
                    "write https://, make it the globalImageRegistryMirror, or give the class a \
                     file {}/{host}/hosts.toml",
                    registries::HOSTS_FOLDER
                );
                let message = "http:// is ignored here, and nodes pull over HTTPS";
                let finding = CODE.at(registry.place("url"), message);
                findings.push(finding.help(help).affecting(&item.owner));
            }
        }
    }
}

/// Whether the mirror's `hosts.toml` or one from the class selects HTTP, or has content that is not
/// visible.
fn is_asked_over_http(spec: &Value, url: &RegistryUrl) -> bool {
    let origin = format!("http://{}", url.host());
    files(spec).iter().any(|file| {
        let path = json::text(&file["path"]);
        let is_plain = file["contentFrom"].is_null() && file["encoding"].is_null();
        path.starts_with(registries::HOSTS_FOLDER)
            && path.ends_with("/hosts.toml")
            && (!is_plain || json::text(&file["content"]).contains(&origin))
    })
}

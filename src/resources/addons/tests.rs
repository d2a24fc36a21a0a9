//! `tests/fixtures/addons/<name>-v<version>.json` holds what a released version installs, with its
//! own input. `UPDATE_GOLDENS` does not touch it, since a change reaches every running cluster.

use serde_json::Value;

use super::Desired;
use crate::base::json::items;
use crate::engine::hooks::Extension;
use crate::resources::plan::{Observed, Subject};
use crate::testing::{RELEASED, project_path};

#[test]
fn each_version_installs_what_it_did_when_it_was_released() {
    let mut unused: Vec<_> = super::ALL.iter().map(|addon| addon.name).collect();
    for engine in Extension::new().unwrap().engines() {
        let provider = engine.provider();
        let addons = super::of(provider);
        assert_eq!(addons.len(), provider.installs.len(), "{}", provider.name);
        for addon in addons.into_iter().filter(|_| provider.version <= RELEASED) {
            unused.retain(|name| *name != addon.name);
            let path = format!(
                "tests/fixtures/addons/{}-v{}.json",
                addon.name, provider.version
            );
            let text = std::fs::read_to_string(project_path(&path)).expect(&path);
            let record: Value = text.parse().unwrap();
            let subject = Subject::new(engine, &record["cluster"]);
            let desired = Observed::settle(
                |observed| (addon.plan)(&subject, observed, &mut Vec::new()),
                |query| query.answer_from(items(&record["others"])),
            );
            let Desired::Installed(payload) = desired else {
                panic!("{path} installs nothing");
            };
            assert_eq!(payload.manifests, record["manifests"], "{path}");
            assert_eq!(payload.redacted_secret, record["secret"], "{path}");
        }
    }
    assert_eq!(unused, [""; 0], "no provider installs these");
}

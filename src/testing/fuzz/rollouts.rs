//! The annotations that hold pins and maintenance windows.

use std::io::Write;

use base64::prelude::{BASE64_STANDARD, Engine};
use flate2::write::GzEncoder;
use k8s_openapi::jiff::Timestamp;
use serde_json::json;

use super::parsers::fuzz_text;
use super::{damaged_json, fuzz};
use crate::analysis::rollout::window::Window;
use crate::capi::wire::Hook;
use crate::engine::hooks::Extension;
use crate::engine::pins::{self, ANNOTATION, HANDLER};
use crate::engine::rules::Facts;
use crate::testing::Fixture;

const TEMPLATES: &str = "
provider: generic
templates:
- holder: ControlPlane
  apiVersion: controlplane.cluster.x-k8s.io/v1beta2
  kind: KubeadmControlPlaneTemplate
  spec: {kubeadmConfigSpec: {files: [{path: /new, content: a}], verbosity: 1}}
- {holder: MachineDeployment/md-0, apiVersion: bootstrap.cluster.x-k8s.io/v1beta2, kind: KubeadmConfigTemplate, spec: {}}
- {holder: MachineDeployment/md-0, apiVersion: infrastructure.cluster.x-k8s.io/v1beta1, kind: ToyTemplate, spec: {size: 2}}
";

/// The damage is inside the gzip stream, since its checksum would catch any other.
#[test]
fn pins() {
    let stored = pins::decode(include_str!("../../../tests/frozen/pins-format-1.txt")).unwrap();
    let (sound, extension) = (
        json!({"format": 1, "pins": stored}),
        Extension::new().unwrap(),
    );
    let apply = move |content: &[u8]| {
        let mut packer = GzEncoder::new(Vec::new(), flate2::Compression::fast());
        packer.write_all(content).unwrap();
        let annotations = json!({ANNOTATION: BASE64_STANDARD.encode(packer.finish().unwrap())});
        let fixture = format!(
            "{TEMPLATES}builtin: {}\n",
            json!({"metadata": {"annotations": annotations}})
        );
        let request = Fixture::parse(&fixture).request();
        let reply = extension.call(Hook::GeneratePatches, HANDLER, &request, &Facts::default());
        assert!(reply.findings.is_empty() || reply.response.items.is_empty());
        reply.findings.is_empty()
    };
    fuzz(500, |rng| damaged_json(&sound, rng), apply);
}

#[test]
fn maintenance_windows() {
    let windows = [
        "Sat,Sun 02:00-06:00 Europe/Berlin",
        "Mon-Fri 22:30-01:00 UTC",
    ];
    fuzz_text(3000, &windows, |text| {
        let Ok(window) = text.parse::<Window>() else {
            return false;
        };
        // A window that never opens would hold a pin for ever.
        let mut minutes =
            (0..7 * 24 * 60).map(|minute| Timestamp::from_second(minute * 60).unwrap());
        assert!(minutes.any(|now| window.is_open(now)), "{text}");
        true
    });
}

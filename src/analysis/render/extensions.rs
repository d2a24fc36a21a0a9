//! The runtime extensions that an offline run can call: ours in process, others over HTTPS.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::Deserialize;
use serde_json::Value;

use super::secrets::Secrets;
use super::{Remote, caren};
use crate::base::finding::{Finding, ObjectId, Place, did_you_mean};
use crate::base::json;
use crate::base::openapi::KNOWN_FIELDS;
use crate::capi::Object;
use crate::capi::labels::PAUSED;
use crate::capi::wire::{BorrowedRequest, Hook, Response, Settings};
use crate::clients::extension::UNKNOWN_EXTENSION;
use crate::engine::hooks::{self, EXTENSION_NAME, Extension, Reply};
use crate::engine::pins;
use crate::engine::rules::Facts;
use crate::engine::runner::{Engine, Parsed};
use crate::simulator::{ClusterContext, Extensions, Rendered, patch_entry};

/// The extensions that a management cluster would have registered.
pub(crate) struct Registered {
    ours: Arc<Extension>,
    /// The remote extensions, by name. An entry with topopatch's or CAREN's name is called instead
    /// of `ours`.
    remotes: BTreeMap<String, Remote>,
    /// `spec.settings` of each ExtensionConfig in the input, by name.
    settings: BTreeMap<String, Settings>,
    /// The names of the ExtensionConfigs that are paused.
    paused: Vec<String>,
    /// The route of each ExtensionConfig, by name.
    routes: BTreeMap<String, Route>,
    /// Our own ExtensionConfig, if the input has it.
    pub(crate) config: Option<Value>,
    pub(super) secrets: Secrets,
    /// The input leaves some of the class out. See [`Facts::partial`].
    pub(crate) partial: bool,
}

/// Which calls of Cluster API an ExtensionConfig takes, and where it sends them.
#[derive(PartialEq)]
pub(crate) struct Route {
    pub(crate) address: Value,
    /// The `namespaceSelector`, or null if the ExtensionConfig serves every namespace.
    pub(crate) selector: Value,
}

impl Route {
    pub(crate) fn of(config: &Value) -> Self {
        let mut address = config["spec"]["clientConfig"].clone();
        json::take(&mut address, "caBundle");
        if address["service"]["port"] == 443 {
            json::take(&mut address, "service.port");
        }
        let selector = config["spec"].get("namespaceSelector");
        let selector = selector.filter(|selector| !json::is_empty(selector));
        Self {
            address,
            selector: selector.cloned().unwrap_or_default(),
        }
    }
}

impl Registered {
    pub(crate) fn new(
        ours: impl Into<Arc<Extension>>,
        remotes: BTreeMap<String, Remote>,
        objects: &[Value],
    ) -> Self {
        let configs = objects
            .iter()
            .filter(|object| object["kind"] == "ExtensionConfig");
        // Of two with one name, the later counts whole.
        let configs: BTreeMap<_, _> = configs
            .map(|config| (Object(config).name(), config))
            .collect();
        let settings = configs.iter().filter_map(|(name, config)| {
            let settings = Settings::deserialize(&config["spec"]["settings"]).ok()?;
            (!settings.is_empty()).then(|| ((*name).to_owned(), settings))
        });
        let paused =
            (configs.iter()).filter(|(_, config)| Object(config).annotation(PAUSED).is_some());
        Self {
            ours: ours.into(),
            remotes,
            settings: settings.collect(),
            paused: paused.map(|(name, _)| (*name).to_owned()).collect(),
            routes: (configs.iter())
                .map(|(name, config)| ((*name).to_owned(), Route::of(config)))
                .collect(),
            config: configs.get(EXTENSION_NAME).map(|config| (*config).clone()),
            secrets: Secrets::new(objects),
            partial: false,
        }
    }

    /// Returns the engine of an in-process GeneratePatches `handler`, and `request` as that engine
    /// receives it.
    pub(crate) fn as_received<'r>(
        &self,
        handler: &str,
        request: &BorrowedRequest<'r>,
        cluster: &ObjectId,
    ) -> Option<(&Engine, BorrowedRequest<'r>)> {
        let engine = self
            .ours
            .engine(Hook::GeneratePatches, self.in_process(handler)?)?;
        let mut request = self.with_settings(EXTENSION_NAME, request.clone());
        self.secrets.prepare(engine, &mut request, cluster, None);
        Some((engine, request))
    }

    /// Adds what the controller would make for a Cluster whose class calls our patches.
    pub(crate) fn add_made(&self, rendered: &mut Rendered) {
        let mut handlers = rendered.patch_handlers.iter().rev();
        let engine = handlers.find_map(|name| {
            self.ours
                .engine(Hook::GeneratePatches, self.in_process(name)?)
        });
        if let Some(engine) = engine {
            rendered
                .findings
                .iter_mut()
                .for_each(|finding| point_to_generator(finding, engine));
            self.secrets.add_made(engine, rendered);
        }
    }

    pub(crate) fn has_settings_of(&self, other: &Self) -> bool {
        self.settings == other.settings
    }

    /// Whether a handler has a different configuration in `other`.
    pub(crate) fn differs_for(&self, other: &Self, handler: &str) -> bool {
        let (_, extension) = split(handler);
        self.settings.get(extension) != other.settings.get(extension)
            || self.is_paused(handler) != other.is_paused(handler)
            || self
                .routes(other, handler)
                .is_some_and(|[own, theirs]| own != theirs)
    }

    /// The route to a handler here and in `other`, if both have its ExtensionConfig.
    pub(crate) fn routes<'a>(&'a self, other: &'a Self, handler: &str) -> Option<[&'a Route; 2]> {
        let (_, extension) = split(handler);
        Some([self.routes.get(extension)?, other.routes.get(extension)?])
    }

    pub(crate) fn is_paused(&self, handler: &str) -> bool {
        self.paused.iter().any(|name| name == split(handler).1)
    }

    /// Whether `class` calls our patches.
    pub(crate) fn is_ours(&self, class: &Value) -> bool {
        self.ours.engine_of_class(class).is_some()
    }

    /// Whether the last of a class's `patches`, in v1beta2, applies pins. It must be last, because
    /// a later patch would edit the pinned content again.
    pub(crate) fn applies_pins(&self, patches: &[Value]) -> bool {
        let Some(last) = patches.last().map(|patch| &patch["external"]) else {
            return false;
        };
        let handler = json::text(&last["generatePatchesExtension"]);
        let shared = || {
            Some(
                self.settings
                    .get(EXTENSION_NAME)?
                    .get(pins::SETTING)?
                    .as_str(),
            )
        };
        let setting = last["settings"][pins::SETTING].as_str().or_else(shared);
        hooks::is_pin_handler(handler)
            || (self.ours.engine_named(handler).is_some() && setting == Some("true"))
    }

    /// Whether `class` names handlers of ours that install Helm charts.
    pub(crate) fn installs_charts(&self, class: &Value) -> bool {
        let engine = self.ours.engine_of_class(class);
        engine.is_some_and(|engine| engine.provider().base.version >= 2)
    }

    /// Returns a handler's name without its ExtensionConfig, if this process serves the handler.
    fn in_process<'h>(&self, full_name: &'h str) -> Option<&'h str> {
        let (handler, extension) = split(full_name);
        (extension == EXTENSION_NAME && !self.remotes.contains_key(extension)).then_some(handler)
    }

    fn call_ours(
        &self,
        hook: Hook,
        handler: &str,
        request: &BorrowedRequest,
        facts: &Facts,
        parsed: Option<&Parsed>,
    ) -> Reply {
        let mut reply = self.ours.call_after(parsed, hook, handler, request, facts);
        for finding in &mut reply.findings {
            if self.ours.engine(hook, handler).is_none()
                && (hook, handler) != (Hook::GeneratePatches, pins::HANDLER)
            {
                finding.code = &UNKNOWN_EXTENSION;
            }
            // Only the caller knows which entry of which class the settings came from.
            if let Place::Setting(_) = finding.place {
                finding.message = format!("{}: {}", finding.place, finding.message);
                finding.place = patch_entry();
            }
        }
        reply
    }

    fn facts(&self, cluster: Option<&ClusterContext>) -> Facts {
        Facts {
            failure_domains: cluster
                .map(|cluster| cluster.failure_domains.clone())
                .unwrap_or_default(),
            partial: self.partial,
            wants_notices: true,
            ..Facts::default()
        }
    }

    /// Merges the ExtensionConfig's settings with the patch's settings, which take precedence.
    fn with_settings<'r>(
        &self,
        extension: &str,
        mut request: BorrowedRequest<'r>,
    ) -> BorrowedRequest<'r> {
        for (key, value) in self.settings.get(extension).into_iter().flatten() {
            request
                .settings
                .entry(key.clone())
                .or_insert_with(|| value.clone());
        }
        request
    }

    fn unknown(&self, handler: &str, extension: &str) -> Finding {
        if extension.is_empty() {
            let message = format!("{handler:?} does not say which extension serves it");
            let help =
                format!("write <handler>.<ExtensionConfig>, as in {handler}.{EXTENSION_NAME}");
            return UNKNOWN_EXTENSION.at(patch_entry(), message).help(help);
        }
        let known = self
            .remotes
            .keys()
            .map(String::as_str)
            .chain([EXTENSION_NAME]);
        let help = did_you_mean(extension, known).unwrap_or_else(|| {
            format!("to call it, pass --extension {extension}=URL --extension-ca FILE")
        });
        let message = format!(
            "the handler {handler} belongs to the extension {extension:?}, which is not topopatch"
        );
        UNKNOWN_EXTENSION.at(patch_entry(), message).help(help)
    }
}

impl Extensions for Registered {
    fn adapt(&self, class: &ObjectId, patches: &mut Vec<Value>) -> Vec<Finding> {
        if self.remotes.contains_key(caren::EXTENSION) {
            return Vec::new();
        }
        caren::adapt(class, patches, &self.ours)
    }

    fn call(
        &self,
        hook: Hook,
        handler: &str,
        request: BorrowedRequest,
        cluster: Option<&ClusterContext>,
    ) -> Reply {
        let (handler, extension) = split(handler);
        let mut request = self.with_settings(extension, request);
        let answer = match self.remotes.get(extension) {
            Some(remote) => remote.call(hook, handler, &request),
            None if extension == EXTENSION_NAME => {
                let engine = self.ours.engine(Hook::GeneratePatches, handler);
                let about_secrets =
                    engine
                        .zip(cluster)
                        .map_or_else(Vec::new, |(engine, cluster)| {
                            self.secrets.prepare(
                                engine,
                                &mut request,
                                &cluster.id,
                                Some(&cluster.parsed),
                            )
                        });
                let facts = self.facts(cluster);
                let mut reply =
                    self.call_ours(hook, handler, &request, &facts, cluster.map(|c| &c.parsed));
                reply.findings.extend(about_secrets);
                return reply;
            }
            None => Err(self.unknown(handler, extension)),
        };
        let (response, findings) = match answer {
            Ok(response) => (response, Vec::new()),
            Err(finding) => (Response::default(), vec![finding]),
        };
        Reply { response, findings }
    }

    fn rules_of(&self, generator: &str) -> Option<String> {
        let handler = self.in_process(generator)?;
        let engine = self.ours.engine(Hook::GeneratePatches, handler)?;
        hooks::full_name(engine, Hook::ValidateTopology)
    }

    fn check_unpatched(
        &self,
        handler: &str,
        request: BorrowedRequest,
        cluster: &ClusterContext,
    ) -> Vec<Finding> {
        let Some(handler) = self.in_process(handler) else {
            return Vec::new();
        };
        let facts = Facts {
            unpatched: true,
            ..self.facts(Some(cluster))
        };
        let request = self.with_settings(EXTENSION_NAME, request);
        self.call_ours(Hook::ValidateTopology, handler, &request, &facts, None)
            .findings
    }
}

/// Adds help to a finding about an unknown field, if a generator sets that field without a
/// variable.
fn point_to_generator(finding: &mut Finding, engine: &Engine) {
    let Place::Variable { field, .. } = &finding.place else {
        return;
    };
    let (Some(key), Some(help)) = (field.last_key(), finding.help.as_mut()) else {
        return;
    };
    let mut generators = engine
        .provider()
        .generators
        .iter()
        .map(|generator| generator.name);
    if help.starts_with(KNOWN_FIELDS)
        && let Some(name) = generators.find(|name| name.split('-').next() == Some(&key))
    {
        *help = format!(
            "no variable sets this field here; run `topopatch explain {name}` to see what that \
             generator does"
        );
    }
}

/// The handler's own name and its ExtensionConfig's.
pub(super) fn split(handler: &str) -> (&str, &str) {
    handler.split_once('.').unwrap_or((handler, ""))
}

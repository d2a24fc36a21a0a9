//! Cluster API's runtime hooks: the handlers, and the bodies that they exchange.

pub(crate) mod before_create;
mod log;
mod reply;
mod request;
pub(crate) mod wire;

use std::rc::Rc;

use tracing::Level;

use crate::engine::Engine;
use crate::finding::{Finding, Place, did_you_mean};
use crate::item::{Cluster, MALFORMED_REQUEST};
use crate::openapi::InvalidSchema;
use crate::providers::{self, Provider};
use crate::rules::Facts;
use crate::variables::{Config, Root};
pub(crate) use reply::Reply;
use wire::{
    API_VERSION, ClusterClassVariable, ExtensionHandler, GroupVersionHook, HolderReference, Hook,
    PatchType, Request, ResponseItem, VariableSchema,
};

/// The name of the ExtensionConfig, which a class puts after each handler's name.
pub(crate) const EXTENSION_NAME: &str = "topopatch";

/// Cluster API's default. The engine needs milliseconds, so this only bounds the network.
const TIMEOUT_SECONDS: u32 = 10;

/// The hooks that each provider answers, and how their handlers' names end.
const HANDLERS: [(Hook, &str); 3] = [
    (Hook::DiscoverVariables, "-variables-v1"),
    (Hook::GeneratePatches, "-patches-v1"),
    (Hook::ValidateTopology, "-validate-v1"),
];

/// The provider that a full `<handler>.<ExtensionConfig>` name belongs to, if the handler is ours.
pub(crate) fn provider_of(handler: &str) -> Option<&'static str> {
    let handler = handler.strip_suffix(EXTENSION_NAME)?.strip_suffix('.')?;
    let wanted = HANDLERS
        .iter()
        .find_map(|(_, suffix)| handler.strip_suffix(suffix))?;
    let mut names = providers::all().into_iter().map(|provider| provider.name);
    names.find(|name| *name == wanted)
}

/// Every handler of every provider.
pub(crate) struct Extension {
    engines: Vec<Engine>,
}

impl Extension {
    pub(crate) fn new() -> Result<Self, InvalidSchema> {
        Self::of(providers::all())
    }

    pub(crate) fn of(providers: Vec<Provider>) -> Result<Self, InvalidSchema> {
        let engines = providers.into_iter().map(Engine::new);
        let engines = engines.collect::<Result<_, _>>()?;
        Ok(Self { engines })
    }

    /// One engine for each provider.
    pub(crate) fn engines(&self) -> &[Engine] {
        &self.engines
    }

    pub(crate) fn engine_of(&self, provider: &str) -> Option<&Engine> {
        self.engines.iter().find(|e| e.provider().name == provider)
    }

    /// The hook and the name of each provider's handlers.
    pub(crate) fn handlers(&self) -> impl Iterator<Item = (Hook, String)> {
        self.engines.iter().flat_map(|engine| {
            HANDLERS.map(|(hook, suffix)| (hook, format!("{}{suffix}", engine.provider().name)))
        })
    }

    /// As [`Self::handlers`], and those that are called for every Cluster.
    pub(crate) fn registered(&self) -> impl Iterator<Item = (Hook, String)> {
        let lifecycle = (Hook::BeforeClusterCreate, before_create::HANDLER.to_owned());
        self.handlers().chain([lifecycle])
    }

    /// The name of a provider's handler for `hook`, if we have that provider.
    pub(crate) fn handler(&self, hook: Hook, provider: &str) -> Option<String> {
        let mut names = self.handlers().map(|(_, name)| name);
        names.find(|name| {
            self.engine(hook, name)
                .is_some_and(|e| e.provider().name == provider)
        })
    }

    /// Answers the body of an HTTP request. Discovery has the empty string for its handler.
    pub(crate) fn answer(&self, hook: Hook, handler: &str, body: &[u8]) -> Reply {
        self.answer_knowing(hook, handler, body, |_| Facts::default())
    }

    /// Answers with what `facts` knows of the Cluster that the request is about.
    pub(crate) fn answer_knowing(
        &self,
        hook: Hook,
        handler: &str,
        body: &[u8],
        facts: impl FnOnce(&HolderReference) -> Facts,
    ) -> Reply {
        let request = request::parse(body);
        let cluster = request.as_ref().ok().and_then(request::cluster);
        let _span = log::span(handler, cluster).entered();
        let facts = cluster.map(facts).unwrap_or_default();
        let reply = match request {
            Ok(request) => self.call(hook, handler, request, &facts),
            Err(finding) => Reply::new(hook, vec![finding]),
        };
        log::reply(&reply);
        reply
    }

    pub(crate) fn call(&self, hook: Hook, handler: &str, request: Request, facts: &Facts) -> Reply {
        let faults = request::check(hook, &request);
        if !faults.is_empty() {
            return Reply::new(hook, faults);
        }
        match (hook, self.engine(hook, handler)) {
            (Hook::Discovery, _) => self.discovery(),
            (Hook::DiscoverVariables, Some(engine)) => discover_variables(engine),
            (Hook::GeneratePatches, Some(engine)) => generate_patches(engine, request),
            (Hook::ValidateTopology, Some(engine)) => {
                Reply::new(hook, engine.validate(request.into(), facts))
            }
            (Hook::BeforeClusterCreate, _) | (_, None) => {
                Reply::new(hook, vec![self.unknown_handler(hook, handler)])
            }
        }
    }

    /// The variables of a GeneratePatches request, as [`Engine::variables`] gives them.
    pub(crate) fn variables(
        &self,
        handler: &str,
        request: &Request,
    ) -> Option<(Rc<Cluster>, Vec<Rc<Config>>)> {
        let engine = self.engine(Hook::GeneratePatches, handler)?;
        engine.variables(request.clone().into())
    }

    pub(crate) fn engine(&self, hook: Hook, handler: &str) -> Option<&Engine> {
        let (_, suffix) = HANDLERS.iter().find(|(served, _)| *served == hook)?;
        self.engine_of(handler.strip_suffix(suffix)?)
    }

    fn unknown_handler(&self, hook: Hook, handler: &str) -> Finding {
        let served = self.handlers().filter(|(served, _)| *served == hook);
        let names: Vec<String> = served.map(|(_, name)| name).collect();
        let help = did_you_mean(handler, names.iter().map(String::as_str))
            .unwrap_or_else(|| format!("choose from {}", names.join(", ")));
        let message = format!("topopatch has no {} handler {handler:?}", hook.name());
        let finding = MALFORMED_REQUEST.at(Place::Request("".into()), message);
        finding.help(help)
    }

    fn discovery(&self) -> Reply {
        let describe = |(hook, name): (Hook, String)| ExtensionHandler {
            name,
            request_hook: GroupVersionHook {
                api_version: API_VERSION.to_owned(),
                hook: hook.name().to_owned(),
            },
            timeout_seconds: Some(TIMEOUT_SECONDS),
            // Under `Ignore`, an outage would roll machines onto unpatched templates, or let a
            // control plane be made before its encryption key.
            failure_policy: Some("Fail".to_owned()),
        };
        let mut reply = Reply::new(Hook::Discovery, Vec::new());
        reply.response.handlers = self.registered().map(describe).collect();
        reply
    }
}

fn discover_variables(engine: &Engine) -> Reply {
    let describe = |root: Root| ClusterClassVariable {
        name: root.name().to_owned(),
        required: root == Root::Cluster,
        schema: VariableSchema {
            open_api_v3_schema: engine.schema(root),
        },
    };
    let mut reply = Reply::new(Hook::DiscoverVariables, Vec::new());
    reply.response.variables = Root::ALL.map(describe).into();
    reply
}

fn generate_patches(engine: &Engine, mut request: Request) -> Reply {
    let uids = request.items.iter_mut().map(|i| std::mem::take(&mut i.uid));
    let uids: Vec<String> = uids.collect();
    let generated = engine.generate(request.into(), tracing::enabled!(Level::DEBUG));
    generated.traces.iter().for_each(log::trace);

    let mut reply = Reply::new(Hook::GeneratePatches, generated.findings);
    let items = uids.into_iter().zip(generated.patches);
    reply.response.items = items
        .map(|(uid, patch)| ResponseItem {
            uid,
            patch_type: PatchType::JsonPatch,
            patch: patch.to_string().into_bytes(),
        })
        .collect();
    reply
}

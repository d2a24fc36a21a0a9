//! Cluster API's runtime hooks: the handlers, and the bodies that they exchange.

mod body;
mod log;
mod reply;
pub(crate) mod request;

use std::borrow::Borrow;
use std::rc::Rc;

use anyhow::ensure;
use serde_json::Value;
use tracing::Level;

use crate::base::finding::{Finding, Place, did_you_mean};
use crate::base::scalars::is_dns_label;
use crate::capi::ClusterClass;
use crate::capi::wire::{
    API_VERSION, ClusterClassVariable, ExtensionHandler, GroupVersionHook, HolderReference, Hook,
    PatchType, Request, RequestItem, ResponseItem, VariableSchema,
};
use crate::engine::item::{Cluster, MALFORMED_REQUEST};
use crate::engine::pins;
use crate::engine::registry::Provider;
use crate::engine::rules::Facts;
use crate::engine::runner::Parsed;
use crate::engine::runner::{Engine, Generated, Input, Traces};
use crate::engine::variables::{Config, Root};
use body::Body;
pub(crate) use reply::Reply;

/// The name of the ExtensionConfig, which a class puts after each handler's name.
pub(crate) const EXTENSION_NAME: &str = "topopatch";

/// The one handler of BeforeClusterCreate, which serves every provider.
pub(crate) const LIFECYCLE_HANDLER: &str = "before-cluster-create";
/// The one handler of BeforeClusterDelete, which serves every provider.
const DELETION_HANDLER: &str = "before-cluster-delete";

/// Cluster API's default. The engine needs milliseconds, so this only bounds the network.
const TIMEOUT_SECONDS: u32 = 10;

/// The hooks that each provider answers, and their part of a handler's name.
const HANDLERS: [(Hook, &str); 3] = [
    (Hook::DiscoverVariables, "variables"),
    (Hook::GeneratePatches, "patches"),
    (Hook::ValidateTopology, "validate"),
];

/// Every handler of every provider.
pub(crate) struct Extension {
    engines: Vec<Engine>,
    /// Each handler's hook and name, and the position of its engine.
    handlers: Vec<(Hook, String, usize)>,
}

impl Extension {
    /// Builds an extension with only topopatch's own handlers.
    #[cfg(test)]
    pub(crate) fn new() -> anyhow::Result<Self> {
        Self::of(crate::engine::registry::all())
    }

    /// Builds an extension from `providers`. It fails on a handler name that would make Cluster API
    /// refuse the whole extension.
    pub(crate) fn of(providers: Vec<Provider>) -> anyhow::Result<Self> {
        let mut handlers: Vec<(Hook, String, usize)> = Vec::new();
        for (position, provider) in providers.iter().enumerate() {
            for (hook, task) in HANDLERS {
                let name = provider.handler(task);
                ensure!(
                    is_dns_label(&name),
                    "the handler name {name:?} must be at most 63 lower-case letters, digits and \
                     dashes"
                );
                let is_new = handlers.iter().all(|(_, other, _)| *other != name);
                ensure!(is_new, "there are two handlers named {name}");
                handlers.push((hook, name, position));
            }
        }
        let engines = providers.into_iter().map(Engine::new).collect();
        Ok(Self { engines, handlers })
    }

    /// One engine for each version of each provider.
    pub(crate) fn engines(&self) -> &[Engine] {
        &self.engines
    }

    /// The newest version of `provider`.
    pub(crate) fn engine_of(&self, provider: &str) -> Option<&Engine> {
        let versions = self
            .engines
            .iter()
            .filter(|e| e.provider().name == provider);
        versions.max_by_key(|engine| engine.provider().version)
    }

    /// The engine behind a full `<handler>.<ExtensionConfig>` name, if the handler is ours.
    pub(crate) fn engine_named(&self, full_name: &str) -> Option<&Engine> {
        let handler = full_name.strip_suffix(EXTENSION_NAME)?.strip_suffix('.')?;
        HANDLERS
            .iter()
            .find_map(|(hook, _)| self.engine(*hook, handler))
    }

    /// The engine whose patch handler `class` names. `None` means that the class, and so its
    /// Clusters, are not ours.
    pub(crate) fn engine_of_class(&self, class: &Value) -> Option<&Engine> {
        ClusterClass(class)
            .patch_handlers()
            .find_map(|handler| self.engine_named(handler))
    }

    /// Whether `class` calls our patches, or the handler that only applies pins.
    pub(crate) fn patches_for(&self, class: &Value) -> bool {
        let mut handlers = ClusterClass(class).patch_handlers();
        handlers.any(|name| self.engine_named(name).is_some() || is_pin_handler(name))
    }

    /// The hook and the name of each provider's handlers.
    pub(crate) fn handlers(&self) -> impl Iterator<Item = (Hook, String)> {
        let handlers = self.handlers.iter();
        handlers.map(|(hook, name, _)| (*hook, name.clone()))
    }

    /// Like [`Self::handlers`], but includes the handlers that belong to no provider.
    pub(crate) fn registered(&self) -> impl Iterator<Item = (Hook, String)> {
        let lifecycle = (Hook::BeforeClusterCreate, LIFECYCLE_HANDLER.to_owned());
        let deletion = (Hook::BeforeClusterDelete, DELETION_HANDLER.to_owned());
        let pins = (Hook::GeneratePatches, pins::HANDLER.to_owned());
        self.handlers().chain([pins, lifecycle, deletion])
    }

    /// Answers the body of an HTTP request. Discovery has the empty string for its handler.
    pub(crate) fn answer(&self, hook: Hook, handler: &str, body: &[u8]) -> Reply {
        self.answer_knowing(hook, handler, body, |_| Facts::default())
    }

    /// Answers a request, using the `facts` that are known about its Cluster.
    pub(crate) fn answer_knowing(
        &self,
        hook: Hook,
        handler: &str,
        body: &[u8],
        facts: impl FnOnce(&HolderReference) -> Facts,
    ) -> Reply {
        let body = Body::parse(body);
        let cluster = (body.as_ref().ok()).and_then(|body| request::cluster(&body.request));
        let _span = log::span(handler, cluster).entered();
        let facts = cluster.map(facts).unwrap_or_default();
        let reply = match body {
            Ok(body) => self.dispatch(hook, handler, &body.request, &body.input(), &facts),
            Err(finding) => Reply::new(hook, vec![finding]),
        };
        log::reply(&reply);
        reply
    }

    #[cfg(test)]
    pub(crate) fn call<V: Borrow<Value>>(
        &self,
        hook: Hook,
        handler: &str,
        request: &Request<V, V>,
        facts: &Facts,
    ) -> Reply {
        self.call_after(None, hook, handler, request, facts)
    }

    /// Answers a request made in this process, reusing what earlier calls about the Cluster have
    /// `parsed`.
    pub(crate) fn call_after<V: Borrow<Value>>(
        &self,
        parsed: Option<&Parsed>,
        hook: Hook,
        handler: &str,
        request: &Request<V, V>,
        facts: &Facts,
    ) -> Reply {
        let input = Input {
            parsed,
            ..request.into()
        };
        self.dispatch(hook, handler, request, &input, facts)
    }

    fn dispatch<O, J>(
        &self,
        hook: Hook,
        handler: &str,
        request: &Request<O, J>,
        input: &Input,
        facts: &Facts,
    ) -> Reply {
        let faults = request::check(hook, request);
        if !faults.is_empty() {
            return Reply::new(hook, faults);
        }
        // Parsing a request needs an engine, and any engine will do.
        if let (Hook::GeneratePatches, pins::HANDLER, Some(engine)) =
            (hook, handler, self.engines.first())
        {
            return patches(&request.items, engine.apply_pins(input));
        }
        match (hook, self.engine(hook, handler)) {
            (Hook::Discovery, _) => self.discovery(),
            (Hook::DiscoverVariables, Some(engine)) => discover_variables(engine),
            (Hook::GeneratePatches, Some(engine)) => {
                generate_patches(engine, &request.items, input)
            }
            (Hook::ValidateTopology, Some(engine)) => {
                Reply::new(hook, engine.validate(input, facts))
            }
            (Hook::BeforeClusterCreate | Hook::BeforeClusterDelete, _) | (_, None) => {
                Reply::new(hook, vec![self.unknown_handler(hook, handler)])
            }
        }
    }

    /// What [`Engine::cluster_configs`] gives for a GeneratePatches request.
    pub(crate) fn cluster_configs<V: Borrow<Value>>(
        &self,
        handler: &str,
        request: &Request<V, V>,
    ) -> Option<(Rc<Cluster>, Vec<Rc<Config>>)> {
        let engine = self.engine(Hook::GeneratePatches, handler)?;
        engine.cluster_configs(request.into())
    }

    pub(crate) fn engine(&self, hook: Hook, handler: &str) -> Option<&Engine> {
        let mut handlers = self.handlers.iter();
        let (.., position) =
            handlers.find(|(served, name, _)| *served == hook && name == handler)?;
        self.engines.get(*position)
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
            // An ignored patch would roll machines onto unpatched templates. The lifecycle hooks
            // are called also for Clusters that do not use topopatch, and an outage must not stop
            // those.
            failure_policy: Some(match hook {
                Hook::BeforeClusterCreate | Hook::BeforeClusterDelete => "Ignore".to_owned(),
                _ => "Fail".to_owned(),
            }),
        };
        let mut reply = Reply::new(Hook::Discovery, Vec::new());
        reply.response.handlers = self.registered().map(describe).collect();
        reply
    }
}

/// Whether a full name is that of the handler that only applies pins.
pub(crate) fn is_pin_handler(full_name: &str) -> bool {
    full_name.split_once('.') == Some((pins::HANDLER, EXTENSION_NAME))
}

/// The name by which a class calls `engine` for `hook`.
pub(crate) fn full_name(engine: &Engine, hook: Hook) -> Option<String> {
    let (_, task) = HANDLERS.iter().find(|(served, _)| *served == hook)?;
    Some(format!(
        "{}.{EXTENSION_NAME}",
        engine.provider().handler(task)
    ))
}

fn discover_variables(engine: &Engine) -> Reply {
    let describe = |(name, open_api_v3_schema): (&str, _)| ClusterClassVariable {
        name: name.to_owned(),
        required: name == Root::Cluster.name(),
        schema: VariableSchema { open_api_v3_schema },
    };
    let mut reply = Reply::new(Hook::DiscoverVariables, Vec::new());
    reply.response.variables = engine.schemas().map(describe).into();
    reply
}

fn generate_patches<O, J>(engine: &Engine, items: &[RequestItem<O, J>], input: &Input) -> Reply {
    let traces = if tracing::enabled!(Level::DEBUG) {
        Traces::On
    } else {
        Traces::Off
    };
    let generated = engine.generate(input, traces);
    generated.traces.iter().for_each(log::trace);
    patches(items, generated)
}

fn patches<O, J>(items: &[RequestItem<O, J>], generated: Generated) -> Reply {
    let mut reply = Reply::new(Hook::GeneratePatches, generated.findings);
    let items = items.iter().zip(generated.patches);
    reply.response.items = items
        .map(|(item, patch)| ResponseItem {
            uid: item.uid.clone(),
            patch_type: PatchType::JsonPatch,
            patch,
        })
        .collect();
    reply
}
